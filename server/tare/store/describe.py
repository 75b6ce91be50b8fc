"""Entries in words, for the tree, the session list and search."""

import re
from collections.abc import Sequence

from tare.schema import entries as e
from tare.schema.text import counted, dollars, one_line


def title(entries: Sequence[e.Entry]) -> str:
    for entry in reversed(entries):
        if isinstance(entry, e.Choice) and entry.title:
            return entry.title
    messages = (entry.text for entry in entries if isinstance(entry, e.UserMessage))
    # An imported transcript may open with the other agent's slash commands.
    first = next((text for text in messages if not re.fullmatch(r"/[\w-]+\s*", text)), "")
    return one_line(first, 60) or "New session"


def role(entry: e.Entry) -> str:
    return {"user": "you", "reply": "model", "result": "tool"}.get(entry.type, entry.type)


def said(entry: e.Entry) -> str:
    """The words that an entry added to the session; empty for a mere event."""
    match entry:
        case e.UserMessage():
            return "\n".join([entry.text, *(item.text for item in entry.attachments)])
        case e.Reply():
            return "\n".join(
                f"{part.name} {part.arguments}" if isinstance(part, e.ToolCall) else part.text
                for part in entry.parts
            )
        case e.Result() | e.Note():
            return entry.outcome.text
        case e.Compaction():
            return entry.summary
        case e.Notice():
            return entry.text
        case e.Choice():
            return entry.title or ""
    return ""


def label(entry: e.Entry) -> str:
    return one_line(_event(entry) or said(entry) or entry.type)


def _event(entry: e.Entry) -> str:
    match entry:
        case e.Snapshot():
            return "loaded " + ", ".join(source.label for source in entry.sources)
        case e.Fold():
            return "folded the notes into the head"
        case e.Exclusion():
            return "excluded " + ", ".join(entry.stubs)
        case e.Inclusion():
            return "included " + ", ".join(it for it in entry.blocks if not e.is_awaited(it))
        case e.Prune():
            return f"pruned {counted(len(entry.stubs), 'block')}, {entry.freed:,} tokens"
        case e.ReasoningRefused():
            return "the provider refused earlier reasoning"
        case e.Compaction():
            return f"compacted {entry.before:,} tokens to {entry.after:,}"
        case e.Undo():
            return "undid " + ", ".join(map(str, entry.targets))
        case e.Rewind() if entry.undoes:
            return f"undid rewind {entry.undoes}"
        case e.Rewind():
            return f"went back to {entry.parent or 'the start'}"
        case e.Choice():
            chosen = {it: getattr(entry, it) for it in ("model", "effort", "mode", "title")}
            return ", ".join(f"{name}: {value}" for name, value in chosen.items() if value)
        case e.Checkpoint():
            return f"changed {', '.join(change.path for change in entry.changes) or 'files'}"
        case e.Changes():
            return entry.text
        case e.Review():
            verb = "put back" if entry.undoes else "undid"
            return f"{verb} {entry.what}" if entry.what else "kept changes"
        case e.Retraction():
            return f"took back message {entry.message}"
        case e.Spend():
            return f"{entry.purpose} {dollars(entry.cost) if entry.cost else ''}"
        case e.Unlogged():
            return f"{entry.tokens:,} tokens that the other agent did not log"
        case e.Reply() if not entry.parts:
            return f"no reply from {entry.call.profile.model}"
    return ""
