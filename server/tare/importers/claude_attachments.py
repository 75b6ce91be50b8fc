"""What Claude Code adds to a conversation by itself. It logs the data, and not its own wording."""

from tare.importers.draft import Draft
from tare.importers.records import Record
from tare.schema.entries import Notice

_NEVER_SENT = frozenset(
    {
        *("hook_system_message", "hook_cancelled", "hook_non_blocking_error"),
        *("hook_permission_decision", "command_permissions", "already_read_file"),
    }
)
# The field that holds the text, and what it is.
_TOLD = {
    "hook_success": ("content", "Output of a hook"),
    "hook_additional_context": ("content", "Output of a hook"),
    "skill_listing": ("content", "Skills of Claude Code"),
    "deferred_tools_delta": ("addedLines", "Tools that Claude Code could load"),
    "agent_listing_delta": ("addedLines", "Sub-agents of Claude Code"),
    "mcp_instructions_delta": ("addedBlocks", "Instructions of MCP servers"),
    "date_change": ("newDate", "The new date"),
    "edited_text_file": ("snippet", "Changed outside the conversation"),
    "selected_lines_in_ide": ("content", "Selected in the editor"),
    "opened_file_in_ide": ("filename", "Opened in the editor"),
    "file": ("content", "Attached file"),
    "directory": ("content", "Attached folder"),
    "nested_memory": ("content", "Instructions"),
    "plan_file_reference": ("planContent", "The plan"),
    "invoked_skills": ("skills", "Skills in use"),
    "task_reminder": ("content", "The task list"),
    "todo_reminder": ("content", "The task list"),
}


def read(attachment: Record, draft: Draft) -> None:
    kind = attachment["type"]
    if kind == "queued_command":
        if attachment.get("commandMode", "prompt") == "prompt":
            draft.user(attachment["prompt"])
        else:
            draft.note("notification", _words(attachment["prompt"]))
    elif kind in _TOLD:
        key, label = _TOLD[kind]
        if text := _words(attachment.get(key)):
            path = attachment.get("filename") or attachment.get("path")
            label += f", {path}" if path and path != text else ""
            draft.note(label, f"{label}:\n{text}")
        elif kind.endswith("_reminder"):
            draft.add(Notice(text="Claude Code added a reminder here, and did not log its text."))
    elif kind not in _NEVER_SENT:
        draft.unknown[f"attachment/{kind}"] += 1


def _words(value: object) -> str:
    match value:
        case str():
            return value
        case list():
            return "\n".join(map(_words, value))
        case {"file": held} | {"content": held} | {"subject": held} | {"text": held}:
            return _words(held)
    return ""
