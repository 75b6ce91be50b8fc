"""The entries that exclude and include blocks, with the stubs that stand in for them."""

import json
from collections.abc import Iterable

from tare.context.blocks import Block
from tare.context.context import Context
from tare.schema.entries import Exclusion, Inclusion, Reply, Stub, ToolCall, awaited_id
from tare.schema.errors import TareError
from tare.schema.prompt import CallPiece
from tare.schema.text import one_line

UNEXPLAINED = "extra"
"""The id of the inspector's row for the input that no block explains."""


def find_blocks(context: Context, ids: Iterable[str]) -> list[Block]:
    """An id names a block, every part of an entry, or every row of an MCP server.

    A message's id names its attachments too.
    """
    found: dict[str, Block] = {}
    for name in ids:
        blocks = [context.by_id[name]] if name in context.by_id else []
        if not blocks or blocks[0].kind == "user":
            blocks += _group(context, name)
        if not blocks and name == UNEXPLAINED:
            raise TareError(
                "This row is input that the provider counted and no block explains, such as hidden "
                "reasoning. It has no text and cannot be excluded; /compact usually shrinks it."
            )
        if not blocks:
            raise TareError(
                f"This session has no block “{one_line(name)}”. "
                "/context or `tare context` lists the ids."
            )
        found.update((block.id, block) for block in blocks)
    return list(found.values())


def exclusion_of(blocks: Iterable[Block]) -> Exclusion | None:
    # A block that is withheld only for what it recalls can still be excluded in its own right.
    wanted = [block for block in blocks if block.state != "excluded" or block.why]
    stubs = {block.logged.target: _stub(block) for block in wanted if block.id != "0"}
    return Exclusion(stubs=stubs) if stubs else None


def inclusion_of(blocks: Iterable[Block]) -> Inclusion | None:
    stored = [block.logged for block in blocks if block.state in ("excluded", "pruned")]
    targets = [logged.target for logged in stored]
    targets += [awaited_id(logged.call.id) for logged in stored if logged.call]
    return Inclusion(blocks=tuple(dict.fromkeys(targets))) if targets else None


def _group(context: Context, name: str) -> list[Block]:
    return [
        block
        for block in context.blocks
        if block.id.startswith(f"{name}.")
        or (block.logged.source and name in (block.logged.source.key, block.logged.source.group))
    ]


def _stub(block: Block) -> Stub:
    logged, piece = block.logged, block.logged.content.piece
    guessed = block.measures and block.measures[0].uncounted  # A stub stays as it is written.
    size = "" if guessed else f" — {block.tokens:,} tokens"
    if logged.kind == "command":  # The command is part of the block, so the stub cannot name it.
        return Stub(text=f"[command and output excluded by user{size}]")
    if logged.kind == "toolResult":
        lead = f"[tool result excluded by user{size}"
        subject = logged.subject or logged.tool or "unknown call"
        return Stub(text=f"{lead}, {subject}]", anonymous=f"{lead}]")
    if isinstance(piece, CallPiece):
        # The path stays, so that the model still knows which file it changed.
        kept = (
            {"path": piece.input["path"]} if len(piece.input) > 1 and "path" in piece.input else {}
        )
        gone = f"[arguments excluded by user{size}]"
        return Stub(text=json.dumps({**kept, "excluded": gone}, ensure_ascii=False))
    # A message leaves a trace, or the model would take the question before it as still open.
    if logged.kind in ("user", "note"):
        return Stub(text="[excluded by user]")
    if logged.kind == "assistant":
        assert isinstance(logged.entry, Reply)
        if not any(isinstance(part, ToolCall) for part in logged.entry.parts):
            return Stub(text="[excluded by user]")
    return Stub(text="")
