"""What the head of a request should hold now, against what the log says it holds."""

import platform
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from tare.agent.prompts import prompt
from tare.context.context import Context
from tare.context.history import Trail
from tare.runtime.setup import Setup
from tare.schema.entries import Snapshot, Source, ToolSpec
from tare.schema.ports import Blobs, Editor
from tare.schema.redaction import redact
from tare.schema.text import well_formed
from tare.tools.tool import Tool
from tare.workspace import pins
from tare.workspace.instructions import discovery
from tare.workspace.secrets.known import known_secrets

# These stay until the user removes them; all others are looked for afresh.
_CHOSEN = ("pin:", "skill-body:")


def pending_snapshot(
    root: Path,
    editor: Editor,
    setup: Setup,
    trail: Trail,
    blobs: Blobs,
    *,
    base: str,
    planning: bool,
    tools: Sequence[Tool],
    served: Sequence[Source],
    orientation: Sequence[Source],
    withheld: Collection[str],
) -> tuple[Snapshot | None, list[str]]:
    """The sources that have changed, and what went wrong in looking. `served` are MCP's."""
    settings, logged = setup.settings, trail.sources
    found = discovery.discover(root, settings.trusted, trail.visited)
    wanted = [Source(key="base", kind="instruction", label="base instructions", text=base)]
    wanted += found.sources
    wanted += [tool_source(tool.spec, None, logged) for tool in tools]
    wanted += [*served, _today(root)]
    if any(source.kind == "pin" for source in logged.values()):
        known_secrets(root).refresh()
    for source in logged.values():
        if source.kind == "pin":
            wanted.append(pins.follow(root, editor, blobs, source) or source)
        elif source.key.startswith(_CHOSEN):
            wanted.append(source)
    wanted += orientation
    if planning:  # Of this kind it is a message, so the system prompt stays as it is.
        wanted.append(Source(key="mode", kind="date", label="plan mode", text=prompt("plan_mode")))
    secrets = setup.catalogue.secrets | known_secrets(root).values()
    current = {it.key: _storable(it, secrets) for it in wanted if it.key not in withheld}
    changed = tuple(_changes(logged, current))
    return Snapshot(sources=changed) if changed else None, [*settings.problems, *found.problems]


def removed(source: Source) -> Source:
    note = f"[{source.label}, given earlier, no longer applies.]"
    return Source(key=source.key, kind=source.kind, label=source.label, note=note, gone=True)


def must_fold(snapshot: Snapshot, context: Context) -> bool:
    """Whether a changed pin should be folded into the head, though that rewrites the cache.

    It should once it would be sent twice, or its diffs weigh nearly as much as it does.
    """
    for pin in (source for source in snapshot.sources if source.kind == "pin" and not source.gone):
        versions = [it for it in context.blocks if it.sent and it.logged.target == pin.key]
        size = sum(len(block.logged.content.text) for block in versions)
        repeated = (
            len(versions) > 1 and pin.note in (None, pin.text) and pin.file and pin.file.digest
        )
        if repeated or (len(versions) > 2 and size > 1.9 * len(pin.text)):
            return True
    return False


def tool_source(spec: ToolSpec, server: str | None, logged: Mapping[str, Source]) -> Source:
    key = f"tool:{spec.name}"
    if (known := logged.get(key)) and known.tool == spec:
        return known
    return Source(key=key, kind="tool", label=spec.name, tool=spec, group=server)


def _changes(logged: Mapping[str, Source], current: Mapping[str, Source]) -> Iterator[Source]:
    for key, source in current.items():
        old = logged.get(key)
        if old is None:
            yield source
        elif old is not source and (old.text, old.tool) != (source.text, source.tool):
            if source.kind not in ("pin", "tool", "date"):
                note = f"[{source.label} has changed. This replaces it.]\n{source.text}"
                source = replace(source, note=note)
            yield source
    yield from (removed(source) for key, source in logged.items() if key not in current)


def _storable(source: Source, secrets: Collection[str]) -> Source:
    """As the log would store it, or it would seem to have changed on every look."""
    text = well_formed(redact(source.text, secrets))
    return source if text == source.text else replace(source, text=text)


def _today(root: Path) -> Source:
    text = f"[Today is {date.today()}. The workspace is {root}, on {platform.system()}.]"
    return Source(key="date", kind="date", label="date and workspace (as a message)", text=text)
