"""Reads Codex's rollouts."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct, field

from tare.importers.draft import Draft, profile_of
from tare.importers.records import (
    MISSHAPEN,
    Record,
    arguments_of,
    count_of,
    parts_of,
    text_of,
    time_of,
)
from tare.schema import entries as e
from tare.schema.base import checked
from tare.schema.models import Usage

_CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call", "tool_search_call"})
_OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output", "tool_search_output"})
_INJECTED = re.compile(
    r"\s*(?:<(environment_context|user_instructions|subagent_notification|turn_aborted|skill"
    r"|user_shell_command|user_action|hook_prompt)\b|# AGENTS\.md instructions)"
)
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.M)
_COMMAND = re.compile(r"<command>\s*(.*?)\s*</command>", re.S)
_ENCRYPTED = "[Codex summarised the earlier work here, in a form that only OpenAI can read.]"


def recognises(record: Record) -> bool:
    return record["type"] in ("session_meta", "response_item") and "payload" in record


def folder(records: Sequence[Record]) -> str | None:
    return next((it["cwd"] for it in _payloads(records) if "cwd" in it), None)


def title(records: Sequence[Record]) -> str | None:
    names = [it["thread_name"] for it in _payloads(records) if "thread_name" in it]
    return names[-1] if names else None


def read(records: Sequence[Record], draft: Draft) -> None:
    reader = _Reader(draft)
    draft.read(records, reader.take)
    reader.close()


def _payloads(records: Sequence[Record]) -> list[Record]:
    return [it["payload"] for it in records if isinstance(it.get("payload"), dict)]


class _Step(Struct):
    """One call. Its usage is logged before, among or after its items, by Codex's version."""

    parts: list[e.Part] = field(default_factory=list)
    outputs: list[Record] = field(default_factory=list)
    usage: Usage | None = None
    ended: bool = False
    time: float | None = None
    stop: e.Stop | None = None


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.provider, self.model = "openai", "unknown"
        self.step = _Step()
        self.counted: object = None

    def take(self, record: Record) -> None:
        payload = record.get("payload")
        match record["type"], payload:
            case "session_meta", dict():
                self.provider = str(payload.get("model_provider") or self.provider)
            case "turn_context", dict():
                self.close()
                self.model = str(payload.get("model") or self.model)
            case "event_msg", dict():
                self._event(payload)
            case "response_item", dict():
                self._item(payload, record)
            case "compacted", dict():
                self.close()
                self._compaction(payload)
            case other, _:
                self.draft.unknown[other] += 1

    def close(self) -> None:
        draft, step, self.step = self.draft, self.step, _Step()
        if step.parts:
            profile = profile_of(self.provider, self.model, "responses")
            draft.reply(profile, step.parts, step.usage, stop=step.stop, time=step.time)
        now = draft.time
        draft.read(step.outputs, self._input)
        draft.time = now

    def _event(self, event: Record) -> None:
        """The other events repeat the items, for Codex's own screen."""
        match event["type"]:
            case "token_count" if event.get("info") and event["info"] != self.counted:
                self.counted, given = event["info"], event["info"]["last_token_usage"]
                if not given["input_tokens"]:
                    return
                if self.step.usage:
                    self.close()
                self.step.ended = bool(self.step.parts)
                self.step.usage = checked(
                    Usage(
                        input=given["input_tokens"],
                        cache_read=count_of(given, "cached_input_tokens"),
                        output=count_of(given, "output_tokens"),
                        reasoning=count_of(given, "reasoning_output_tokens"),
                    )
                )
            case "turn_aborted" if not self.step.usage:
                self.step.stop = "cancelled"
            case "thread_rolled_back":
                self.close()
                said = [it for it in self.draft.branch() if isinstance(it, e.UserMessage)]
                if undone := said[max(0, len(said) - event["num_turns"]) :]:
                    self.draft.head = undone[0].parent

    def _item(self, item: Record, record: Record) -> None:
        kind = item["type"]
        if part := _part(item):
            step = self.step
            # Outputs can come between the calls of one reply, while it is still streaming.
            if step.ended or (step.outputs and (step.usage or kind not in _CALLS)):
                self.close()
            self.step.parts.append(part)
            self.step.time = time_of(record)
        elif kind in _OUTPUTS or (kind == "message" and self.step.outputs and not self.step.usage):
            self.step.outputs.append(record)
            if item.get("role") == "user":
                self.close()
        elif kind == "message":
            self.close()
            self._input(record)
        elif kind not in ("ghost_snapshot", "compaction"):
            self.draft.unknown[f"response_item/{kind}"] += 1

    def _input(self, record: Record) -> None:
        draft, item = self.draft, record["payload"]
        if item["type"] in _OUTPUTS:
            output = item["output"] if "output" in item else json.dumps(item["tools"])
            content, code = _output(output)
            failed = text_of(content).startswith("apply_patch verification failed")
            draft.result(item["call_id"], content, is_error=failed, exit_code=code)
        elif item["role"] != "user":
            draft.note("developer message", text_of(item["content"]))
        else:
            own = []
            for part in parts_of(item["content"]):
                text = part.get("text", "")
                if not (injected := _INJECTED.match(text)):
                    own.append(part)
                elif injected[1] == "user_shell_command" and (ran := _COMMAND.search(text)):
                    draft.command(ran[1], text, _output(text)[1])
                else:
                    draft.note((injected[1] or "AGENTS.md").replace("_", " "), text)
            draft.user(own)

    def _compaction(self, payload: Record) -> None:
        """Codex lists the messages that it keeps; early versions kept all of the user's."""
        branch = self.draft.branch()
        said = [(it.id, text) for it in branch if (text := _said(it))]
        summary = payload.get("message") or ""
        if (history := payload.get("replacement_history")) is None:
            kept = {it.id for it in branch if isinstance(it, e.UserMessage)}
            self.draft.compaction(summary or _ENCRYPTED, kept, of_all=bool(summary))
            return
        wanted = Counter(text_of(it["content"]) for it in history if it["type"] == "message")
        kept = set()
        for number, text in reversed(said):
            if wanted[text] > 0:
                wanted[text] -= 1
                kept.add(number)
        rest = [text for text in +wanted if text and not (summary and summary in text)]
        self.draft.compaction(
            "\n\n".join([*rest, summary or _ENCRYPTED]), kept, of_all=bool(summary)
        )


def _said(entry: e.Entry) -> str:
    match entry:
        case e.UserMessage():
            return entry.text
        case e.Note():
            return entry.outcome.text
        case e.Reply() if entry.stop != "toolUse":
            return next((it.text for it in reversed(entry.parts) if isinstance(it, e.Text)), "")
    return ""


def _part(item: Record) -> e.Part | None:
    match item["type"]:
        case "message" if item["role"] == "assistant":
            return checked(e.Text(text=text_of(item["content"])))
        case "reasoning":
            native = {key: item[key] for key in ("encrypted_content",) if item.get(key)}
            text = text_of(item.get("summary")) or text_of(item.get("content"))
            return checked(e.Reasoning(text=text, native=native))
        case "web_search_call":  # OpenAI ran it, and keeps what it found with the reasoning.
            return checked(e.Reasoning(text=f"web search {arguments_of(item.get('action'))}"))
        case kind if kind in _CALLS:
            given = item.get("arguments", item.get("input", item.get("action")))
            if kind == "function_call":
                with suppress(ValueError):
                    given = json.loads(item["arguments"])
            name = item.get("name") or kind.removesuffix("_call")
            return checked(
                e.ToolCall(call_id=item["call_id"], name=name, arguments=arguments_of(given))
            )
    return None


def _output(output: Any) -> tuple[Any, int | None]:
    """A tool's output as the model got it, and the exit status that it tells of."""
    if isinstance(output, dict):
        output = output.get("content")
    text = text_of(output)
    with suppress(*MISSHAPEN):
        return output, int(json.loads(text)["metadata"]["exit_code"])
    said = _EXIT.search(text.partition("\nOutput:")[0])
    return output, int(said[1]) if said else None
