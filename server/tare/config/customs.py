"""Reads hooks and permission rules from settings files in Claude Code's format."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, get_args

from msgspec import Meta, field

from tare.config.mcp_files import parsed_loosely
from tare.disk import places
from tare.disk.saved import read_saved
from tare.schema.base import PositiveFloat, Record, parsed
from tare.schema.customs import EVENTS, Customs, Hook, Rule, RuleEffect
from tare.schema.errors import TareError
from tare.schema.text import one_line, well_formed

PROJECT_FILES = (".claude/settings.json", ".claude/settings.local.json", ".tare/settings.json")
_RULE = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.DOTALL)
_WITH_PATTERNS = re.compile(r"Bash|Read|Grep|Glob|(Multi)?Edit|Write|WebFetch|Task|Agent|Skill")
_WITH_PATHS = re.compile(r"Read|Grep|Glob|(Multi)?Edit|Write")
_SERVERS_OFF = "disabledMcpjsonServers"
_RESTRICTING = re.compile(r'\{"(sandbox.*"den(y|ied)\w*|(allowed|denied)McpServers)": \[[^\]]')
_GUARDING = ("PreToolUse", "UserPromptSubmit", "PermissionRequest")


class _Handler(Record):
    command: Annotated[str, Meta(pattern=r"^[^\x00]+$")]
    args: list[str] | None = None
    timeout: PositiveFloat = 60
    condition: str | None = field(default=None, name="if")
    background: bool = field(default=False, name="async")


def user_files(config_folder: Path) -> list[Path]:
    return [places.others_folder(".claude") / "settings.json", config_folder / "settings.json"]


def project_files(root: Path) -> list[Path]:
    """Those at the repository's top too, whose instructions also reach a workspace below it."""
    top = places.repository_top(root)
    return [folder / name for folder in dict.fromkeys((top, root)) for name in PROJECT_FILES]


def read_customs(
    root: Path, files: dict[Path, bool], trusted: bool
) -> tuple[Customs, list[str], list[str]]:
    """With what is held back until the project is trusted, and warnings.

    `files` says of each whether it is the user's own.
    """
    reading = _Reading(root)
    for path, own in files.items():
        reading.read(path, own, trusted)
    hooks = () if reading.hooks_off else tuple(dict.fromkeys(reading.hooks))
    customs = Customs(
        hooks, tuple(reading.rules), tuple(reading.passed_over), tuple(reading.servers_off)
    )
    return (
        customs,
        sorted(reading.held_back, key=lambda it: it.startswith("allow ")),
        reading.problems[:10],
    )


class _Reading:
    def __init__(self, root: Path) -> None:
        self.root, self.hooks_off = root, False
        self.hooks: list[Hook] = []
        self.rules: list[Rule] = []
        self.servers_off: list[str] = []
        self.held_back: list[str] = []
        self.problems: list[str] = []
        self.passed_over: list[str] = []

    def read(self, path: Path, own: bool, trusted: bool) -> None:
        base = path.parent if own else path.parents[1]
        self._path, self._base, self._trusted = path, base, own or trusted
        self._above = not own and base != self.root
        text = None
        try:
            whole: Any = parsed_loosely(path, text := read_saved(path))
            self._permissions(whole.get("permissions") or {})
            for event, groups in (whole.get("hooks") or {}).items():
                if event not in EVENTS and isinstance(groups, str | bool):
                    continue  # JSON has no comments, so people write them as keys.
                for group in groups or ():
                    for handler in group["hooks"]:
                        self._hook(event, group.get("matcher") or "", handler)
        except (TareError, AttributeError, TypeError, KeyError) as error:
            shape = f"{path}: its hooks or permissions are not in Claude Code's form. Fix them."
            cause = well_formed(str(error) if isinstance(error, TareError) else shape)
            if text is None or re.search("deny|ask|PreToolUse", text):
                self.rules.append(Rule("ask", "*", None, path, base, doubt=cause))
                cause += " Until then every call asks, as the file may forbid it."
            self.problems.append(cause)
            return
        if whole.get("disableAllHooks") is True and self._may("disableAllHooks"):
            self.hooks_off = True
        if isinstance(off := whole.get(_SERVERS_OFF), list):
            self.servers_off += map(str, off)
        rest = whole.keys() - {"hooks", "permissions", "disableAllHooks", _SERVERS_OFF, "$schema"}
        strict = {key for key in rest if _RESTRICTING.match(json.dumps({key: whole[key]}))}
        for keys in filter(None, (strict, rest - strict)):
            self._leave(", ".join(sorted(keys)), "Tare has settings of its own", keys is strict)

    def _permissions(self, table: dict[str, Any]) -> None:
        for effect in get_args(RuleEffect):
            texts = table.get(effect) or []
            for text in [texts] if isinstance(texts, str) else texts:
                if not (rule := self._rule(effect, text)):
                    self._leave(f"{effect} {text}", "Tare cannot read it", effect != "allow")
                elif effect != "allow" or self._may(f"allow {rule}"):
                    self.rules.append(rule)
        for key in sorted(table.keys() - get_args(RuleEffect)):
            strict = table[key] in ("plan", "dontAsk", "disable")
            self._leave(f"permissions.{key}", "Tare has modes of its own: see /mode", strict)

    def _rule(self, effect: RuleEffect, text: object) -> Rule | None:
        if not isinstance(text, str) or not (found := _RULE.fullmatch(text.strip())):
            return None
        tool, pattern = found[1], None if found[2] in (None, "", "*") else found[2]
        if pattern and not _WITH_PATTERNS.fullmatch(tool):
            return None
        if self._above and pattern and _WITH_PATHS.fullmatch(tool) and pattern[0] not in "/~":
            # It starts at the top, not the workspace. A mere name holds at any depth.
            pattern = ("/" if "/" in pattern[:-1] else "/**/") + pattern.removeprefix("./")
        return Rule(effect, tool, pattern, self._path, self._base)

    def _hook(self, event: str, matcher: str, given: dict[str, Any]) -> None:
        what, restricts = f"a hook for {event}", event in _GUARDING
        if event not in EVENTS or given.get("type", "command") != "command":
            kind = f"its type is {one_line(repr(given.get('type')))}, and Tare runs only 'command'"
            why = kind if event in EVENTS else "Tare has no such event"
            return self._leave(what, why, restricts)
        try:
            handler = parsed(_Handler, {k: v for k, v in given.items() if v is not None})
            re.compile(matcher := "" if matcher == "*" else matcher)
        except (ValueError, re.error):
            return self._leave(what, "its command, matcher or timeout is not valid", True)
        command = handler.command
        if handler.args is not None:
            words = [command, *handler.args]
            root = str(self.root)
            command = shlex.join(it.replace("${CLAUDE_PROJECT_DIR}", root) for it in words)
        condition = self._rule("deny", handler.condition)
        if self._may(f"{event} hook `{command}`", restricts):
            waited_for = not handler.background
            self.hooks.append(Hook(event, matcher, command, handler.timeout, condition, waited_for))
        return None

    def _may(self, what: str, restricts: bool = False) -> bool:
        if self._above:  # Trust is given to the workspace, and only its files are guarded.
            self._leave(what, f"Tare was not started in {self._base}", restricts)
            return False
        if not self._trusted:
            self.held_back.append(what)
        return self._trusted

    def _leave(self, what: str, why: str, restricts: bool) -> None:
        told = well_formed(f"{self._path}: {one_line(what, 300)} has no effect, as {why}.")
        (self.problems if restricts else self.passed_over).append(told)
