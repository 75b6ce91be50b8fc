"""The transcript's items that are no blocks: what Tare or the user did, and what went wrong."""

from collections.abc import Sequence

from tare.runtime.setup import NO_MODEL
from tare.schema import entries as e
from tare.schema.text import counted, one_line
from tare.service.views import labels, outcomes
from tare.service.wire.chat import MenuItem
from tare.service.wire.transcript import Item

TOLD = frozenset(
    {e.Notice, e.Prune, e.Compaction, e.Undo, e.Rewind, e.Choice}
    | {e.ReasoningRefused, e.UserMessage, e.Reply, e.Changes, e.Review}
)


def event(entry: e.Entry, branch: Sequence[e.Entry]) -> Item | None:
    if not (text := _told(entry, branch)):
        return None
    kind = entry.kind if isinstance(entry, e.Notice) else "info"
    review = MenuItem(label="Review", send=f"/changes {entry.id}")
    return Item(
        id=f"event-{entry.id}",
        kind="error" if kind == "error" else "output" if kind == "command" else "event",
        role={"error": "error", "command": "you ran"}.get(kind, "tare"),
        time=labels.clock(entry.time),
        label=one_line(text.partition("\n")[0]),
        text=text,
        is_error=kind == "error",
        child=entry.child if isinstance(entry, e.Notice) else None,
        tag="not sent" if kind == "command" else "",
        actions=(review,) if isinstance(entry, e.Changes) else (),
    )


def repeats(before: e.Entry | None, entry: e.Entry) -> bool:
    """A retry for the same cause as the last needs no line: the activity counts it down."""
    if type(before) is not e.Notice or type(entry) is not e.Notice:
        return False
    causes = {it.text.rpartition(". Retrying")[0] for it in (before, entry)}
    return len(causes) == 1 and "" not in causes


def open_error(branch: Sequence[e.Entry]) -> e.Notice | None:
    """The one that ended the latest turn."""
    for entry in reversed(branch):
        if type(entry) is e.Notice and entry.kind == "error":
            return entry
        if type(entry) in (e.Reply, e.UserMessage):
            break
    return None


def remedies(error: e.Notice) -> tuple[MenuItem, ...]:
    """The likeliest first."""
    if error.text == NO_MODEL:
        local = MenuItem(label="Use a local model", send="/local")
        return MenuItem(label="Add a key", send="/login --retry"), local
    items = [
        MenuItem(label="Retry", send="/retry"),
        MenuItem(label="Choose a model", send="/model"),
    ]
    if error.key_of:
        label = "Add a key" if error.text.startswith("There is no") else "Replace the key"
        items.insert(0, MenuItem(label=label, send=f"/login {error.key_of} --retry"))
    if error.overflow:
        items.insert(0, MenuItem(label="Compact", send="/compact"))
    return tuple(items)


def _edits_a_summary(entry: e.Compaction, branch: Sequence[e.Entry]) -> bool:
    alike = (it for it in branch if type(it) is e.Compaction and it.covers == entry.covers)
    return bool(entry.edited) and any(str(it.id) in entry.sources for it in alike)


def _told(entry: e.Entry, branch: Sequence[e.Entry]) -> str:
    match entry:
        case e.UserMessage():
            return entry.unmatched
        case e.Reply():
            return "Stopped." if entry.stop == "cancelled" and not entry.parts else ""
        case e.Notice(kind="command"):
            return outcomes.for_the_user(entry.text)
        case e.Notice():
            return labels.in_a_chat(entry.text)
        case e.Changes():
            return entry.text
        case e.Review(what=what) if what:
            return f"You {'put back' if entry.undoes else 'undid'} {what}. The model is told."
        case e.Prune():
            why = f" ({entry.reason})" if entry.reason else ""
            blocks = counted(len(entry.stubs), "old block")
            return f"Pruned {blocks}, {entry.freed:,} tokens{why}. /undo brings them back."
        case e.Compaction() if _edits_a_summary(entry, branch):
            return "The model now gets your summary. /undo takes the whole compaction back."
        case e.Compaction():
            sizes = f" from {entry.before:,} to {entry.after:,} tokens" if entry.after else ""
            return f"Compacted{sizes}. /summary edits the summary, and /undo takes it back."
        case e.Undo():
            prune = any(type(it) is e.Prune and it.id in entry.targets for it in branch)
            return f"Undid the {'prune' if prune else 'compaction'}. Its blocks are back."
        case e.Rewind():
            if entry.undoes:
                return "Undid the rewind. /tree shows the other branch."
            return "Went back to here. /undo takes that back, and /tree shows the other branch."
        case e.ReasoningRefused():
            return "The provider refused earlier reasoning, so it is no longer sent."
        case e.Choice():
            chosen = {"Model": entry.model, "Effort": entry.effort, "Mode": entry.mode}
            return " ".join(f"{name}: {value}." for name, value in chosen.items() if value)
    return ""
