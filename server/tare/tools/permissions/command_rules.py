"""Judges a command line: does it only read, do allow rules cover it, what guarded path is in it."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path

from msgspec import Struct

from tare.tools.permissions.git_rules import files_shown
from tare.tools.permissions.guards import OUTSIDE, read_guard
from tare.tools.permissions.indirect_paths import indirect_guards
from tare.tools.permissions.named_paths import MAX_MATCHES, expand, named_guards, reached_guards
from tare.tools.permissions.read_only import files_read
from tare.tools.permissions.shell_syntax import Word, every_command, simple_commands
from tare.workspace.files import is_inside, resolve

_MAX_FOLDERS = 8
# Flags that are a redirection or a second command in all but name. Long ones can be abbreviated.
_RIDERS = {
    "git": r"--(ou|ext|exe|upl|rece|open|config).*|-O.*",
    "find": r"-(exec|ok|delete|fprint|fls).*",
    "sort": r"--(o|co).*|-[^-]*o.*",
    "rg": r"--(pre|hostname-bin)(=.*)?",
}
# Allowing one of these by name alone would allow nearly anything.
_OPEN_ENDED = re.compile(
    r"(ba|z|da|k|fi)?sh|pwsh|powershell|cmd|py(thon)?[\d.]*|node|deno|bun|ruby|perl|php|g?awk|sed"
    r"|sudo|doas|env|xargs|eval|exec|command|builtin|source|\.|time|timeout|nohup|nice|setsid|watch"
    r"|run|x|dlx|npx|uvx|git|npm|pnpm|yarn|uv|docker|kubectl|ssh|curl|wget|rm|mv|dd|chmod|chown"
)


class Ruling(Struct, frozen=True):
    read_only: bool = False
    allowed: bool = False
    prefixes: tuple[str, ...] = ()
    """The rules that would allow it; none if no rule can."""
    guard: str | None = None
    """Why no rule can allow it: `.env usually holds secrets`."""
    routine: bool = True
    secrets: frozenset[Path] = frozenset()
    """The files whose values it may show, once the user has agreed."""


def looks_read_only(command: str) -> bool:
    commands = simple_commands(command)
    return commands is not None and all(files_read(_texts(one)) is not None for one in commands)


def reads_when_confined(command: str, root: Path, environment: dict[str, str]) -> bool:
    """Whether it only reads, and nothing guarded, given a sandbox in which it can do no more."""
    commands = simple_commands(command)
    return bool(commands) and not any(_not_free(commands or [], root, environment, confined=True))


def may_be_allowed(command: str, allowed: Iterable[str]) -> bool:
    """A quick look, which spares `judge` where no rule comes into it."""
    rules = _rules(allowed)
    commands = simple_commands(command) if rules else None
    return any(covers(rule, _texts(words)) for words in commands or () for rule in rules)


def denied_by(command: str, root: Path, denied: Sequence[str]) -> str | None:
    """The rule that some command in the line matches, however it is wrapped."""
    for _, words in every_command(command, root) if denied else ():
        for rule in denied:
            if any(_matches(one, _texts(words)) for one in _rules([rule]) or [rule.split()]):
                return rule
    return None


def judge(command: str, root: Path, allowed: Iterable[str], environment: dict[str, str]) -> Ruling:
    """Blocks, as it looks at the disk and may run git."""
    commands = simple_commands(command)
    pending = list(_not_free(commands or [], root, environment, confined=False))
    if commands and not pending:
        return Ruling(read_only=True)
    every = list(every_command(command, root))
    texts = [(at, [name for word in words for name in expand(word, at)]) for at, words in every]
    # Words are judged at the root too, as a cd can fail.
    named = (
        (word, place)
        for at, words in every
        if words in pending or not commands or words not in commands
        for word in words[1:]
        for place in {at, root}
    )
    guards = chain(
        (guard for word, at in named for guard in named_guards(word, at, root)),
        *(reached_guards(words, at, root, environment) for at, words in texts),
        indirect_guards(texts, root, environment),
    )
    outside = None
    for guard in guards:
        if not guard.phrase.endswith(OUTSIDE):
            # A yes shows the file that the question names and those that the command does.
            secrets = secrets_named(command, root) | ({guard.read} if guard.read else set())
            return Ruling(guard=guard.phrase, routine=False, secrets=frozenset(secrets))
        outside = outside or guard.phrase
    if outside:  # Builds use /tmp and the like, but a plain read is held to the rule for `read`.
        return Ruling(guard=outside, routine=not looks_read_only(command))
    if commands is None:
        return Ruling()
    rules = _rules(allowed)
    open_ = [words for words in map(_texts, pending) if not any(covers(r, words) for r in rules)]
    prefixes = dict.fromkeys(shlex.join(_prefix(words)) for words in open_)
    return Ruling(allowed=not open_, prefixes=tuple(prefixes))


def secrets_named(command: str, root: Path) -> set[Path]:
    named = ((word, at) for at, words in every_command(command, root) for word in words[1:])
    return {
        guard.read for word, at in named for guard in named_guards(word, at, root) if guard.read
    }


def _texts(words: list[Word]) -> list[str]:
    return [word.text for word in words]


def _rules(texts: Iterable[str]) -> list[list[str]]:
    return [_texts(one[0]) for rule in texts if (one := simple_commands(rule)) and len(one) == 1]


def _matches(rule: list[str], words: list[str]) -> bool:
    """Flags may stand anywhere, so `git push -f` matches `git -C web push origin -f`."""
    if not rule or Path(rule[0]).name != Path(words[0]).name:
        return False
    wanted = [word for word in rule[1:] if not word.startswith("-")]
    for before, word in pairwise(words):
        if wanted[:1] == [word]:
            wanted.pop(0)
        elif not re.match(r"-|\w+=", word) and not re.fullmatch(r"-[^=]*", before):
            break
    return not wanted and _flags(rule) <= _flags(words)


def _flags(words: list[str]) -> set[str]:
    """`-rf` is `-r` and `-f`. A longer one is more likely a word, as in `find -delete`."""
    flags = (word for word in words[1:] if word.startswith("-"))
    return {it for flag in flags for it in (flag if re.fullmatch(r"-\w{1,4}", flag) else [flag])}


def _not_free(
    commands: list[list[Word]], root: Path, environment: dict[str, str], confined: bool
) -> Iterator[list[Word]]:
    # A cd can fail or be skipped, so later commands are judged in every folder they might run in.
    folders = {root}
    for words in commands:
        if entered := _entered(words, folders, root, environment):
            folders |= entered
        elif not all(_only_reads(words, at, root, environment, confined) for at in folders):
            yield words


def _entered(
    words: list[Word], folders: set[Path], root: Path, environment: dict[str, str]
) -> set[Path] | None:
    """Where a plain `cd` within the workspace may lead."""
    match words:
        case [Word("cd"), Word(name, None)] if not re.search(r"^[-~]|\.\.", name):
            if environment.get("CDPATH") and not Path(name).is_absolute():
                return None
            entered = {resolve(folder, name) for folder in folders}
            if len(folders) < _MAX_FOLDERS and not any(read_guard(root, str(p)) for p in entered):
                return entered
    return None


def _only_reads(
    words: list[Word], folder: Path, root: Path, environment: dict[str, str], confined: bool
) -> bool:
    if files_read(_texts(words), confined) is None:
        return False
    # Bash and `glob` disagree about brackets, and about whether `.*` matches `..`.
    if any(re.search(r"\[|(^|/)\.[^/]*[*?]|^~", word.pattern or "") for word in words):
        return False
    expanded = [name for word in words for name in expand(word, folder)]
    files = files_read(expanded, confined)
    if files is None or len(expanded) >= MAX_MATCHES:
        return False
    if any(name.startswith("~") or read_guard(root, str(folder / name)) for name in files):
        return False
    if confined and expanded[:2] not in (["git", "diff"], ["git", "show"]):
        return not any(reached_guards(expanded, folder, root, environment))
    # With a folder of the project on the PATH, `ls` could be anything.
    search = environment.get("PATH", "").split(os.pathsep)
    program = shutil.which(expanded[0], path=os.pathsep.join(str(folder / at) for at in search))
    if program and is_inside(root, Path(program).parent.resolve()):
        return False
    shown = files_shown(expanded, folder, environment) if expanded[0] == "git" else []
    return shown is not None and not any(read_guard(root, str(path)) for path in shown)


def covers(rule: list[str], words: list[str]) -> bool:
    riders = _RIDERS.get(Path(words[0]).name, "(?!)")
    rest = words[len(rule) :]
    return words[: len(rule)] == rule and not any(re.fullmatch(riders, word) for word in rest)


def _prefix(words: list[str]) -> list[str]:
    """The program and its subcommand: `git commit`, `npm run test`, `python -m pytest`."""
    size = 1
    while size < len(words):
        open_ended = _OPEN_ENDED.fullmatch(Path(words[size - 1]).name or ".")
        if open_ended and words[size] == "-m" and size + 1 < len(words):
            size += 2
        elif (open_ended or size == 1) and re.fullmatch(r"[a-z][\w:-]*", words[size]):
            size += 1
        elif open_ended:
            return words
        else:
            break
    return words[:size] if covers(words[:size], words) else words
