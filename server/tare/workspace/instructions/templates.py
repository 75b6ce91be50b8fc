"""The text of a command or a skill: its placeholders, and the programs whose output it takes."""

import re
import shlex
from collections.abc import Mapping, Sequence

from msgspec import Struct

_PROGRAM = re.compile(
    r"""
      ^[ \t]*```![ \t]*\n (?P<block>(?s:.*?)) \n[ \t]*```
    | (?<![^\s(:"'=]) !` (?P<line>[^`\n]+) `
    """,
    re.VERBOSE | re.MULTILINE,
)
_PLACEHOLDER = r"\$(?:ARGUMENTS\[\d{1,3}\]|\{\w+\}|\d(?!\w|[.,]\d)|[A-Za-z_]\w*)"
_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


class Filled(Struct, frozen=True):
    prose: list[str]
    programs: list[str]
    """The output of each goes between two pieces of prose."""


def programs_in(body: str) -> list[str]:
    return [found["block"] or found["line"] or "" for found in _PROGRAM.finditer(body)]


def fill(body: str, typed: str, names: Sequence[str], known: Mapping[str, str]) -> Filled:
    """In one pass, so nothing that was typed is taken for a placeholder or a program."""
    words = ["".join(groups) for groups in _WORD.findall(typed)]
    # Claude Code once counted from $1 and now counts from $0. Files of both kinds are in use.
    first = 0 if {"$0", "$ARGUMENTS[0]"} & {*re.findall(_PLACEHOLDER, body)} else 1
    given = {"$ARGUMENTS": typed, "${ARGUMENTS}": typed}
    given |= {f"${name}": word for name, word in zip(names, words + [""] * len(names))}  # noqa: B905
    for at, word in enumerate(words):
        given |= dict.fromkeys((f"${at + first}", f"$ARGUMENTS[{at}]"), word)
    values = given | {f"${{{name}}}": value for name, value in known.items()}
    prose = [
        re.sub(_PLACEHOLDER, lambda it: values.get(it[0], it[0]), piece)
        for piece in _PROGRAM.split(body)[::3]
    ]
    if typed and given.keys().isdisjoint(re.findall(_PLACEHOLDER, body)):
        prose[-1] += f"\n\nARGUMENTS: {typed}"
    return Filled(prose, [_for_shell(it, values, words) for it in programs_in(body)])


def _for_shell(program: str, values: Mapping[str, str], words: list[str]) -> str:
    """A value that a shell could take for code is passed in a variable."""
    variables: list[str] = []
    quote = ""

    def as_data(value: str) -> str:
        if shlex.quote(value) == value:
            return value
        variables.append(f"tare_{len(variables)}={shlex.quote(value)}; ")
        use = f"${{tare_{len(variables) - 1}}}"
        return use if quote == '"' else f'{quote}"{use}"{quote}'

    def replace(found: re.Match[str]) -> str:
        nonlocal quote
        if (text := found[0]) in ("'", '"') and quote in ("", text):
            quote = "" if quote else text
        if text not in values:
            return text
        if text.strip("${}") == "ARGUMENTS" and not quote:
            return " ".join(map(as_data, words))
        return values[text] and as_data(values[text])

    filled = re.sub(rf"""\\.|["']|{_PLACEHOLDER}""", replace, program)
    return "".join(variables) + filled
