"""What stands in for a pruned block: what was there, its gist, and how to get it back."""

import json
import re
from collections.abc import Sequence
from typing import Any

from tare.context.blocks import Block, Content
from tare.context.context import Context
from tare.policy.failures import ran
from tare.policy.gist import gist_of
from tare.policy.memos import remembered
from tare.policy.names import names_in, text_in
from tare.policy.rules import Rules
from tare.schema.entries import Stub
from tare.schema.prompt import CallPiece
from tare.schema.text import one_line

_BULKY_CHARACTERS = 100
_LABEL_CHARACTERS = 40
_SHORT_EDIT_CHARACTERS = 4000
_OLD = re.compile(r"old_?(text|str)", re.IGNORECASE)
_STUB_TOKENS = 30
_FRAME_TOKENS = 10
# A gist's share of its block's text: at most, and usually.
_LARGEST_GIST, _USUAL_GIST = 0.3, 0.08


def stubs_for(blocks: Sequence[Block], context: Context, rules: Rules) -> dict[str, Stub]:
    going, known = set(blocks), set[str]()
    known.update(*(_names(it.sent) for it in context.blocks if it.sent and it not in going))
    room = _LARGEST_GIST if rules.gists else 0
    # The newest come first, so that a name is put down to the place where it was last seen.
    stubs = [(it.id, _stub(it, known if rules.names else None, room)) for it in reversed(blocks)]
    return dict(reversed(stubs))


def likely_saving(block: Block) -> int:
    """The tokens that its stub would free. Stubs are made and weighed only when a prune is due."""
    if block.logged.kind == "reasoning":
        return block.sent_tokens
    share = _bulky_share(block.logged.content) * (1 - _USUAL_GIST)
    return round((block.sent_tokens - _FRAME_TOKENS) * share) - _STUB_TOKENS


@remembered(4096)
def new_text_of(call: Content) -> dict[str, Any] | None:
    """A short edit's arguments without the text that it replaced. Later edits quote the rest."""

    def without_old(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: without_old(it) for name, it in value.items() if not _OLD.match(name)}
        return [*map(without_old, value)] if isinstance(value, list) else value

    if not isinstance(call.piece, CallPiece):
        return None
    new: dict[str, Any] = without_old(call.piece.input)
    return new if new != call.piece.input and len(text_in(new)) <= _SHORT_EDIT_CHARACTERS else None


def _stub(block: Block, known: set[str] | None, room: float) -> Stub:
    logged, piece = block.logged, block.logged.content.piece
    if block.kind == "reasoning":
        return Stub(text="")
    rest = f"{block.tokens:,} tokens; recall {block.id}"
    if isinstance(piece, CallPiece):
        # Under a name of its own, so that a model which copies the stub gets an error from the
        # tool instead of writing the stub into a file.
        if (new := new_text_of(logged.content)) is not None:
            if known is not None:
                known.update(names_in(text_in(new)))
            return Stub(
                text=json.dumps(
                    {**new, "pruned": f"old text; recall {block.id}"}, ensure_ascii=False
                )
            )
        bulky = _bulky(piece.input)
        kept = {name: value for name, value in piece.input.items() if name not in bulky}
        named = any(logged.subject == one_line(str(value), 200) for value in kept.values())
        start = "" if named else one_line(logged.subject, _LABEL_CHARACTERS)
        text = text_in([piece.input[name] for name in bulky])
        gist = gist_of(text, known, round(len(text) * room))
        what = ", ".join(filter(None, [*bulky, start, rest]))
        pruned = f"{what}\n{gist}".rstrip()
        return Stub(text=json.dumps({**kept, "pruned": pruned}, ensure_ascii=False))
    outcome, text = logged.outcome, logged.content.text
    assert outcome
    path = logged.file.path if logged.file else ""
    gist = gist_of(text, known, round(len(text) * room), path, ran(logged))
    lead = "[pruned error" if outcome.is_error or outcome.exit_code else "[pruned result"
    end = f"{rest}]\n{gist}".rstrip()
    named_as = one_line(logged.label, _LABEL_CHARACTERS)
    return Stub(text=f"{lead} of {named_as}, {end}", anonymous=f"{lead}, {end}")


@remembered(4096)
def _names(content: Content) -> tuple[str, ...]:
    piece = content.piece
    return names_in(text_in(piece.input) if isinstance(piece, CallPiece) else content.text)


@remembered(4096)
def _bulky_share(content: Content) -> float:
    if not isinstance(content.piece, CallPiece):
        return 1
    arguments = content.piece.input
    if (new := new_text_of(content)) is not None:
        return (len(text_in(arguments)) - len(text_in(new))) / len(content.text)
    return min(1, sum(len(str(arguments[name])) for name in _bulky(arguments)) / len(content.text))


def _bulky(arguments: dict[str, Any]) -> list[str]:
    sized = ((name, len(str(value))) for name, value in arguments.items())
    return [name for name, size in sized if size > _BULKY_CHARACTERS and "path" not in name]
