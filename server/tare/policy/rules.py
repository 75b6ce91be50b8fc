"""The default policy's thresholds for pruning. Only benchmarks/costs.py tries others."""

from msgspec import Struct


class Rules(Struct, frozen=True):
    carry: int = 8_000
    """A block stays until this many of its tokens have been sent, over all calls, since its use."""
    written: float = 200
    """How many times as long the text that the agent wrote to a file stays."""
    least_calls: int = 5
    """No block goes sooner."""
    horizon: float = 0.25
    """A rewrite must be repaid within this share of the calls that the session has had so far."""
    gists: bool = True
    names: bool = True
    """A gist says where to find the code names that the context would otherwise lose."""
    folds: bool = True


RULES = Rules()
