"""Reads pi's sessions: a plain list in version 1, a tree from version 2."""

import re
from collections.abc import Sequence

from tare.importers.draft import Draft, profile_of
from tare.importers.records import Record, arguments_of, count_of, parts_of, text_of, time_of
from tare.schema import entries as e
from tare.schema.base import checked
from tare.schema.models import Api, Usage

_IGNORED = frozenset(
    {"session", "session_info", "model_change", "thinking_level_change", "label", "custom"}
)
_STOPS: dict[str, e.Stop] = {"length": "maxTokens", "aborted": "cancelled", "error": "cut"}
_EXIT = re.compile(r"Command exited with code (\d+)\s*$")
_SUMMARY = "The earlier part of this conversation was replaced by this summary:"
_BRANCH = "The conversation came back from a branch, which this summarises:"
_REMOVED = "[removed from the context]"


def recognises(record: Record) -> bool:
    if record["type"] == "session":
        return "cwd" in record
    return record["type"] == "message" and isinstance(record.get("message"), dict)


def folder(records: Sequence[Record]) -> str | None:
    return next((it.get("cwd") for it in records if it["type"] == "session"), None)


def title(records: Sequence[Record]) -> str | None:
    return next((it.get("name") for it in reversed(records) if it["type"] == "session_info"), None)


def read(records: Sequence[Record], draft: Draft) -> None:
    reader = _Reader(draft, records)
    draft.read(records, reader.take)


class _Reader:
    def __init__(self, draft: Draft, records: Sequence[Record]) -> None:
        self.draft = draft
        messages = (it["message"] for it in records if isinstance(it.get("message"), dict))
        self.answered = {str(message.get("toolCallId")) for message in messages}
        self.index = -1
        self.left: int | None = None
        """The leaf before the current record, which may have moved to another branch."""
        self.heads: dict[str | None, int | None] = {None: draft.head}
        """Where the branch stands after each record."""
        self.firsts: dict[str | int, int] = {}
        """The first entry made by or after each record, by its id and by its index."""

    def take(self, record: Record) -> None:
        draft = self.draft
        self.index += 1
        self.firsts[self.index] = self.firsts[record.get("id", "")] = len(draft.entries) + 1
        self.left = draft.head
        if "parentId" in record:
            draft.head = self.heads.get(record["parentId"], draft.head)
        try:
            self._entry(record)
        finally:
            self.heads[record.get("id", "")] = draft.head

    def _entry(self, record: Record) -> None:
        draft = self.draft
        match record["type"]:
            case "message":
                self._message(record["message"])
            case "custom_message":
                draft.note(record.get("customType") or "extension", text_of(record["content"]))
            case "branch_summary":
                self._spend("summary", record)
                draft.branch_summary(f"{_BRANCH}\n\n{record['summary']}", self.left or 0)
            case "compaction":
                self._spend("summary", record)
                named = record.get("firstKeptEntryId") or record.get("firstKeptEntryIndex", -1)
                end = len(draft.entries) + 1
                kept = range(self.firsts.get(named, end), end)
                draft.compaction(record["summary"], kept, _SUMMARY)
            case "context_edit":
                self._edit(record["targetId"], record["replacement"])
            case "usage":
                self._spend(record.get("kind", "usage"), record)
            case other if other not in _IGNORED:
                draft.unknown[other] += 1

    def _message(self, message: Record) -> None:
        draft = self.draft
        match message["role"]:
            case "user":
                draft.user(message["content"])
            case "assistant":
                self._reply(message)
            case "toolResult":
                failed = bool(message.get("isError"))
                code = None
                if message.get("toolName") == "bash":
                    said = failed and _EXIT.search(text_of(message["content"]))
                    code = int(said[1]) if said else None if failed else 0
                draft.result(
                    message["toolCallId"], message["content"], is_error=failed, exit_code=code
                )
            case "bashExecution":
                code = message.get("exitCode")
                text = f"The user ran `{message['command']}`\n{message.get('output') or ''}"
                text += f"\n[exit status {code}]" if code else ""
                if message.get("excludeFromContext"):
                    draft.add(e.Notice(kind="command", text=text))
                else:
                    draft.command(message["command"], text, code)
            case "custom" | "hookMessage":
                draft.note(message.get("customType") or "extension", text_of(message["content"]))
            case "system":
                pass  # Tare sends its own prompt and tools; the unlogged block stands for pi's.
            case other:
                draft.unknown[f"message/{other}"] += 1

    def _reply(self, message: Record) -> None:
        parts = [part for given in parts_of(message["content"]) if (part := self._part(given))]
        stop = _STOPS.get(message.get("stopReason", ""))
        ran = any(isinstance(it, e.ToolCall) and it.call_id in self.answered for it in parts)
        # pi never sends a broken reply again, so its words are for the transcript alone.
        broken = stop in ("cancelled", "cut") and not ran
        usage, cost = _usage(message)
        written = message.get("api", "")
        api: Api = "responses" if "responses" in written else "chat"
        api = "messages" if written.startswith("anthropic") else api
        provider = "openai" if message["provider"] == "openai-codex" else message["provider"]
        self.draft.reply(
            profile_of(provider, message["model"], api),
            [] if broken else parts,
            usage,
            stop=stop,
            cost=cost,
            started=time_of(message),
        )
        if broken:
            said = [it.arguments if isinstance(it, e.ToolCall) else it.text for it in parts]
            if text := "\n".join([*said, message.get("errorMessage") or ""]).strip():
                self.draft.add(e.Notice(kind="error" if stop == "cut" else "info", text=text))

    def _part(self, part: Record) -> e.Part | None:
        match part["type"]:
            case "text":
                return checked(e.Text(text=part["text"]))
            case "thinking":
                signature = part.get("thinkingSignature")
                native = {"signature": signature} if signature else None
                return checked(e.Reasoning(text=part.get("thinking") or "", native=native))
            case "toolCall":
                arguments = arguments_of(part.get("arguments"))
                return checked(
                    e.ToolCall(call_id=part["id"], name=part["name"], arguments=arguments)
                )
        self.draft.unknown[f"content/{part['type']}"] += 1
        return None

    def _spend(self, purpose: str, record: Record) -> None:
        if record.get("usage"):
            usage, cost = _usage(record)
            model = "/".join(record[key] for key in ("provider", "model") if key in record)
            self.draft.add(e.Spend(purpose=purpose, model=model, usage=usage, cost=cost))

    def _edit(self, target: str, replacement: Record | None) -> None:
        """As a prune, which like pi's edit holds on its own branch."""
        if self.firsts[target] > (self.heads[target] or 0):
            return  # The target held nothing to send.
        entry = self.draft.entry(self.firsts[target])
        content = parts_of(replacement and replacement["content"])
        text = text_of(content)
        stubs: dict[str, str] = {}
        if isinstance(entry, e.Reply):
            given = {it["id"]: it["arguments"] for it in content if it["type"] == "toolCall"}
            spoken = any(isinstance(it, e.Text) and it.text.strip() for it in entry.parts)
            for at, part in enumerate(entry.parts):
                block = e.part_id(entry.id, at)
                if isinstance(part, e.ToolCall):  # It stays, since its result needs it.
                    rest = {"edited": text if text and not spoken else _REMOVED}
                    stubs[block] = arguments_of(given.get(part.call_id, rest))
                elif isinstance(part, e.Text) and part.text.strip():
                    stubs[block], text = text.strip(), ""
                else:
                    stubs[block] = ""
        else:
            stubs[str(entry.id)] = text.strip() or (_REMOVED if isinstance(entry, e.Result) else "")
            if isinstance(entry, e.UserMessage):
                stubs |= {e.part_id(entry.id, at): "" for at in range(len(entry.attachments))}
        edits = {block: e.Stub(text=it) for block, it in stubs.items()}
        self.draft.add(e.Prune(stubs=edits, reason="edited in pi"))


def _usage(record: Record) -> tuple[Usage, float | None]:
    given = record.get("usage") or {}
    read, written = count_of(given, "cacheRead"), count_of(given, "cacheWrite")
    finished = record.get("stopReason") not in ("aborted", "error")
    usage = checked(
        Usage(
            input=count_of(given, "input") + read + written,
            cache_read=read,
            cache_write=written,
            output=count_of(given, "output") if finished else 0,
            reasoning=count_of(given, "reasoning"),
        )
    )
    return usage, (given.get("cost") or {}).get("total")
