"""How a provider is reached."""

from typing import Literal

from msgspec import Struct

from tare.schema.models import Api

Cloud = Literal["bedrock", "vertex", "azure", "foundry"]

fetched_keys: set[str] = set()
"""What key commands have printed in this process. They are redacted like keys that are stored."""


class Endpoint(Struct, frozen=True):
    """Where a provider is reached."""

    provider: str
    api: Api
    base_url: str
    key_env: str | None = None
    key: str | None = None
    needs_key: bool = False
    """Whether a call is bound to fail without `key`."""
    key_command: str | None = None
    signs_in: bool = False
    """With no key and no command, the SDK's own chain finds the credentials."""
    headers: tuple[tuple[str, str], ...] = ()
    cloud: Cloud | None = None
    region: str | None = None
    project: str | None = None
    profile: str | None = None
    problem: str | None = None
    """A setting that it lacks. That stops a request, but not a session from being opened."""

    def __repr__(self) -> str:
        return f"Endpoint({self.provider})"


def refusal_of(provider: str) -> str:
    """Among the stored keys: the name for the digest of a key that the provider refused."""
    return f"{provider}/refused"
