"""Reads Claude Code's transcripts."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct, field

from tare.importers import claude_attachments
from tare.importers.draft import Draft, profile_of
from tare.importers.records import Record, arguments_of, count_of, parts_of, text_of, time_of
from tare.schema import entries as e
from tare.schema.base import checked
from tare.schema.models import Usage

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_IGNORED = frozenset(
    {
        *_TITLES,
        *("progress", "file-history-snapshot", "queue-operation", "last-prompt", "pr-link"),
        *("mode", "permission-mode", "agent-name", "agent-color", "agent-setting", "tag"),
    }
)
_STOPS: dict[str, e.Stop] = {"max_tokens": "maxTokens", "refusal": "refusal"}
_INJECTED = re.compile(
    r"\s*(?:<((?:local-)?command-\w+|task-notification|bash-\w+"
    r"|user-prompt-submit-hook)>|\[Request interrupted by user)"
)
_WITH_ARGUMENTS = re.compile(
    r"<command-name>([^<]*)</command-name>.*<command-args>\s*([^\s<].*?)</command-args>", re.DOTALL
)
_PREFIX = re.compile(r"\s*<(system-reminder|ide_\w+)>.*?</\1>\s*", re.S)
_EXIT = re.compile(r"(?:Error: )?Exit code (\d+)")
_FOR_AN_HOUR = "ephemeral_1h_input_tokens"
_CLEARED = e.Stub(text="[cleared by Claude Code]")
# The count that opens a stream, which some versions never update, is never higher.
_LARGEST_PLACEHOLDER = 40
_MOST_CHARACTERS_A_TOKEN = 6


def recognises(record: Record) -> bool:
    return record["type"] in ("user", "assistant") and isinstance(record.get("message"), dict)


def folder(records: Sequence[Record]) -> str | None:
    return next((it["cwd"] for it in records if "cwd" in it), None)


def title(records: Sequence[Record]) -> str | None:
    named = {it["type"]: it.get(_TITLES[it["type"]]) for it in records if it["type"] in _TITLES}
    return next((named[kind] for kind in _TITLES if named.get(kind)), None)


def read(records: Sequence[Record], draft: Draft) -> None:
    reader = _Reader(draft, records)
    draft.read(records, reader.take)
    draft.head = reader.leaf.head


class _Place(Struct, eq=False):
    """Where the branch stands after a line.

    A reply's lines and their results share one: Claude Code links parallel calls as a fork, but
    sends them all.
    """

    head: int | None
    waiting: set[str] = field(default_factory=set)


class _Reader:
    def __init__(self, draft: Draft, records: Sequence[Record]) -> None:
        self.draft = draft
        self.leaf = _Place(draft.head)
        self.places: dict[str | None, _Place] = {None: self.leaf}
        self.steps: dict[str, _Place] = {}
        """By the id of a reply, and by those of its calls."""
        self.kept = range(0)
        self.starts: dict[str | None, int] = {}
        self.results: dict[str, int] = {}
        # A sub-agent's own file holds nothing but its side chain.
        self.has_main = any(recognises(it) and not it.get("isSidechain") for it in records)
        self.lines: dict[str, list[Record]] = defaultdict(list)
        replies = (it for it in records if it["type"] == "assistant" and recognises(it))
        for line in {str(it.get("uuid", id(it))): it for it in replies}.values():
            self.lines[_reply_id(line)].append(line)

    def take(self, record: Record) -> None:
        uuid = record.get("uuid")
        if uuid and uuid in self.places:  # Resuming can write earlier lines again.
            return
        if record.get("isSidechain") and self.has_main:
            self._side_chain(record)
            return
        place = self._parent(record)
        self.draft.head = place.head
        self.starts[uuid] = len(self.draft.entries) + 1
        try:
            if record["type"] == "assistant":
                place = self._reply(record)
            else:
                self._line(record)
        finally:
            if self.draft.head != place.head:
                place = place if place.waiting else _Place(None)
                place.head = self.draft.head
            if record["type"] in ("user", "assistant") or self.starts[uuid] == place.head:
                self.leaf = place
            if uuid:
                self.places[uuid] = place
        if record["type"] == "user":
            place.waiting -= {it.get("tool_use_id") for it in _parts(record)}

    def _parent(self, record: Record) -> _Place:
        if record["type"] == "user":
            for part in _parts(record):
                step = self.steps.get(part.get("tool_use_id", ""))
                if step and part["tool_use_id"] in step.waiting:
                    return step
        parent = record.get("parentUuid", "")
        if record.get("subtype") == "compact_boundary":
            parent = record.get("logicalParentUuid") or ""
        place = self.places.get(parent, self.leaf)
        if place.waiting and record["type"] == "user" and not record.get("isMeta"):
            return _Place(place.head)  # The user spoke, so the step is over.
        return place

    def _line(self, record: Record) -> None:
        draft = self.draft
        match record["type"], record.get("subtype"):
            case "user", _ if record.get("isCompactSummary"):
                draft.compaction(text_of(record["message"]["content"]), self.kept)
            case "user", _:
                self._user(record)
            case "attachment", _:
                claude_attachments.read(record["attachment"], draft)
            case "system", "compact_boundary":
                segment = (record.get("compactMetadata") or {}).get("preservedSegment") or {}
                end = len(draft.entries) + 1
                self.kept = range(self.starts.get(segment.get("headUuid", ""), end), end)
            case "system", "microcompact_boundary":
                cleared = record["microcompactMetadata"]["compactedToolIds"]
                stubs = {str(self.results[it]): _CLEARED for it in cleared if it in self.results}
                draft.add(e.Prune(stubs=stubs, reason="cleared by Claude Code"))
            case "system", "local_command":
                draft.note("local command", record["content"])
            case other, _ if other != "system" and other not in _IGNORED:
                draft.unknown[other] += 1

    def _user(self, record: Record) -> None:
        draft, own = self.draft, []
        for part in _parts(record):
            text = part.get("text", "")
            while prefixed := _PREFIX.match(text):
                draft.note(re.sub("[-_]", " ", prefixed[1]), prefixed[0].strip())
                part["text"] = text = text[prefixed.end() :]
            if part["type"] == "tool_result":
                self._result(part, record.get("toolUseResult"))
            elif text.startswith("<bash-input>"):
                draft.command(re.sub("</?bash-input>", "", text), text)
            elif (command := _WITH_ARGUMENTS.search(text)) and not record.get("isMeta"):
                own.append({**part, "text": f"{command[1]} {command[2]}"})
            elif injected := _INJECTED.match(text):
                draft.note((injected[1] or "interruption").replace("-", " "), text)
            elif text and record.get("isMeta"):
                draft.note("added by Claude Code", text)
            else:
                own.append(part)
        draft.user(own)

    def _result(self, part: Record, details: object) -> None:
        draft, call_id = self.draft, part["tool_use_id"]
        failed, code = bool(part.get("is_error")), None
        if call_id in draft.calls and draft.calls[call_id][1].name == "Bash":
            said = _EXIT.match(text_of(part.get("content"))) if failed else None
            code = int(said[1]) if said else None if failed else 0
        created = isinstance(details, dict) and details.get("type") == "create"
        draft.result(call_id, part.get("content"), is_error=failed, exit_code=code, created=created)
        self.results[call_id] = len(draft.entries)

    def _reply(self, record: Record) -> _Place:
        draft, name = self.draft, _reply_id(record)
        model = record["message"].get("model") or "unknown"
        if name in self.steps:
            draft.head = self.steps[name].head
            return self.steps[name]
        lines = self.lines[name]
        parts = [part for line in lines for it in _parts(line) if (part := self._part(it))]
        if model == "<synthetic>":
            failed, text = record.get("isApiErrorMessage"), text_of(record["message"]["content"])
            draft.add(e.Notice(kind="error" if failed else "info", text=text))
        else:
            written = (record["message"].get("usage") or {}).get("cache_creation") or {}
            draft.reply(
                profile_of(
                    "anthropic", model, "messages", 3600 if written.get(_FOR_AN_HOUR) else 300
                ),
                parts,
                _usage(lines, parts),
                stop=_STOPS.get(lines[-1]["message"].get("stop_reason")),
                cost=lines[-1].get("costUSD"),
                time=time_of(lines[-1]),
            )
        place = _Place(draft.head, {it.call_id for it in parts if isinstance(it, e.ToolCall)})
        self.steps |= dict.fromkeys((name, *place.waiting), place)
        return place

    def _part(self, part: Record) -> e.Part | None:
        match part["type"]:
            case "text":
                return checked(e.Text(text=part["text"]))
            case "thinking" | "redacted_thinking":
                native: Record = {key: part[key] for key in ("signature", "data") if key in part}
                return checked(e.Reasoning(text=part.get("thinking", ""), native=native))
            case "tool_use":
                arguments = arguments_of(part.get("input"))
                return checked(
                    e.ToolCall(call_id=part["id"], name=part["name"], arguments=arguments)
                )
        self.draft.unknown[f"content/{part['type']}"] += 1
        return None

    def _side_chain(self, record: Record) -> None:
        """A sub-agent's lines were never in this conversation. Only their cost is kept."""
        if record["type"] == "assistant" and (lines := self.lines.pop(_reply_id(record), None)):
            model = f"anthropic/{record['message']['model']}"
            self.draft.head = self.leaf.head
            self.draft.add(e.Spend(purpose="sub-agent", model=model, usage=_usage(lines, [])))
            self.leaf.head = self.draft.head


def _reply_id(record: Record) -> str:
    return str(record["message"].get("id") or record.get("uuid") or id(record))


def _parts(record: Record) -> list[Record]:
    return parts_of(record["message"]["content"])


def _usage(lines: list[Record], parts: list[e.Part]) -> Usage:
    message = lines[-1]["message"]
    given = message.get("usage") or {}
    read = count_of(given, "cache_read_input_tokens")
    written = count_of(given, "cache_creation_input_tokens")
    output = count_of(given, "output_tokens")
    if not message.get("stop_reason"):
        size = sum(len(it.arguments if isinstance(it, e.ToolCall) else it.text) for it in parts)
        if output <= max(_LARGEST_PLACEHOLDER, size / _MOST_CHARACTERS_A_TOKEN):
            output = 0
    total = count_of(given, "input_tokens") + read + written
    return checked(Usage(input=total, cache_read=read, cache_write=written, output=output))
