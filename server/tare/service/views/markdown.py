"""Answers, menus and the inspector as Markdown, for a client that has no view of its own."""

import re
from collections.abc import Mapping, Sequence

from tare.schema.text import counted, one_line
from tare.service.wire.chat import Sent
from tare.service.wire.context import Inspection, Row
from tare.service.wire.narration import Noted

_SHOWN = {"system": 10, "tools": 3, "pins": 5, "conversation": 15}
_SHOWN_ASIDE = 10
_MARKUP = re.compile(r"[\\*<\[|~`]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>]|(?<=-)-")
_CODE = re.compile(r"((?<!`)`[^`\n]+`(?!`))")


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text.rstrip(chr(10))}\n{fence}"


def notice(noted: Noted) -> str:
    commands = ", ".join(map(_code, noted.commands))
    return _prose(noted.text) + (f"{_gap(noted.text)}({commands})" if commands else "")


def answer(sent: Sent) -> tuple[str, list[str]]:
    """And what each of the numbers in it stands for."""
    parts, sends = [], []
    if sent.view == "login":
        command = _code(f"tare login {sent.provider or ''}".strip())
        parts.append(f"Run {command} in a terminal. A key typed here would stay in the history.")
    if sent.clipboard:  # Its message would say that it has been copied.
        parts += ["To copy:", fenced(sent.clipboard)]
    elif sent.message and sent.format != "text":
        parts.append(fenced(sent.message, sent.format))
    elif sent.message:
        parts.append(_prose(sent.message))
    if sent.draft:
        parts += ["To send, as it is or changed:", fenced(sent.draft)]
    if editable := sent.editable:
        sends.append(f"{editable.submit}\n{editable.text}")
        parts += [f"**{escaped(editable.title)}**", editable.about and fenced(editable.about)]
        parts += ["Send `1` to accept it. Or copy all of this, change it, and send it:"]
        parts += [fenced(sends[0])]
    elif menu := sent.menu:
        sends = [item.send for item in menu.items]
        rows = (
            f"{number}. {escaped(one_line(item.label, 200))}"
            + " (now)" * item.current
            + (f": {escaped(one_line(item.detail, 300))}" if item.detail else "")
            + f" · {_code(item.send)}"
            for number, item in enumerate(menu.items, 1)
        )
        title, _, more = menu.title.partition("\n")
        parts += [f"**{escaped(title.strip())}**", more.strip() and fenced(more)]
        parts += ["\n".join(rows), "Send a number, or its command."]
    return "\n\n".join(filter(None, parts)), sends


def elsewhere(session_id: str, title: str | None) -> str:
    """`title` is None for a session in which nothing has happened."""
    if title is None:
        return "For a fresh session, start a new thread in your editor."
    return (
        f"That is the session “{escaped(title)}”. Open it from your editor's list of threads, "
        f"or with `tare --session {session_id}`. This thread stays where it was."
    )


def inspection(seen: Inspection, forecasts: Mapping[str, str], everything: bool) -> str:
    advice = {it.block_id: it.reason for it in seen.suggestions}
    table = ["| id | block | tokens | note |", "| --- | --- | ---: | --- |"]
    for section in (it for it in seen.sections if it.count):
        table.append(f"| | **{escaped(section.label)}** | **{section.sent_tokens:,}** | |")
        for server in seen.servers if section.id == "tools" else ():
            table.append(_line(server.id, server.label, server.sent_tokens, server.tag))
        rows = [row for row in seen.blocks if row.section == section.id]
        shown = rows if everything else _chosen(rows, _SHOWN[section.id], advice)
        for row in shown:
            label = f"{row.role}: {row.label}" if section.id == "conversation" else row.label
            forecast = f"exclude: {forecasts[row.id]}" if row.id in forecasts else ""
            notes = filter(None, [row.tag, advice.get(row.id), forecast])
            table.append(_line(row.id, label, row.tokens, "; ".join(notes)))
        if hidden := len(rows) - len(shown):
            tokens = section.sent_tokens - sum(row.sent_tokens for row in shown)
            table.append(_line("", f"{hidden:,} more", tokens, "/context all lists them"))
    steps = "`/exclude ID` stops sending a block, and `/show ID` reads it."
    if advice:
        steps += f" `/trim` takes the {counted(len(advice), 'suggestion')}."
    remarks = map(_prose, filter(None, [seen.kept_out_text, *seen.notices]))
    headline = f"**{escaped(seen.headline)}** {escaped(seen.limit_text)}".strip()
    footer = escaped(f"{seen.model} · {seen.footer}".strip(" ·"))
    return "\n\n".join([headline, "\n".join(table), steps, *remarks, footer])


def _chosen(rows: Sequence[Row], most: int, advice: Mapping[str, str]) -> Sequence[Row]:
    """The heaviest, and some that the user may act on, in their order."""
    if len(rows) <= 2 * most:
        return rows
    ranked = sorted(rows, key=lambda row: (row.sent_tokens, row.tokens), reverse=True)
    aside = [row for row in ranked[most:] if row.id in advice or row.state == "excluded"]
    wanted = {row.id for row in (*ranked[:most], *aside[:_SHOWN_ASIDE])}
    return [row for row in rows if row.id in wanted]


def _line(name: str, label: str, tokens: int, note: str) -> str:
    cells = name, one_line(label, 60), f"{tokens:,}", one_line(note, 200)
    return f"| {' | '.join(map(escaped, cells))} |"


def _prose(text: str) -> str:
    """Several lines may be a table or a file. In one, only Tare's own `commands` are marked up."""
    if "\n" in text.strip():
        return fenced(text)
    pieces = _CODE.split(text.strip())
    return "".join(piece if at % 2 else escaped(piece) for at, piece in enumerate(pieces))


def _gap(text: str) -> str:
    return "\n\n" if "\n" in text.strip() else " "


def _code(text: str) -> str:
    line = one_line(text, 300)
    return escaped(line) if "`" in line else f"`{line}`"
