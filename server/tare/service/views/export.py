"""A conversation as a Markdown file."""

import re
from collections.abc import Callable
from functools import partial

from tare.context.context import Context
from tare.schema.entries import UserMessage
from tare.schema.redaction import redact, redact_shortened
from tare.schema.text import one_line
from tare.service.views.outcomes import asked
from tare.service.views.segments import closed, fenced
from tare.service.views.transcript import Items, Moment
from tare.service.wire.transcript import Item
from tare.store import describe

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]|\r(?=\n)")
_CONTROL = re.compile("[\0-\b\v-\x1f\x7f-\x9f]")


def exported(context: Context, folder: str, secrets: frozenset[str]) -> str:
    """Secrets and what is kept from the model are left out: the file may well come before one."""
    label = partial(redact_shortened, secrets=secrets)
    items = Items(folder, whole=True).of(context, Moment())
    by_id = {item.id: item for item in items}
    lines = [f"# {label(_title(context, items))}"]
    for item in items:
        if not item.within and item.kind != "reasoning":
            result = by_id.get(item.call.result or "") if item.call else None
            lines += ["", *_lines(item, result, label)]
    # Printed in a terminal, the file must not act on it.
    return redact(_CONTROL.sub("\ufffd", _COLOUR.sub("", "\n".join(lines))), secrets) + "\n"


def _title(context: Context, items: list[Item]) -> str:
    """Unless the user has given one, it is the start of their first message."""
    title = describe.title(context.entries)
    first = describe.title([it for it in context.entries if type(it) is UserMessage])
    shown = (it.text for it in items if it.kind == "user" and it.state != "excluded")
    quotes_nothing = first not in title or any(one_line(text, 60) == first for text in shown)
    return title if quotes_nothing else "Conversation"


def _lines(item: Item, result: Item | None, label: Callable[[str], str]) -> list[str]:
    if item.state == "excluded":
        return [f"*Excluded: block {item.id}*"]
    if item.kind == "output":
        return ["*Left out: a command that was only for you to see*"]
    if item.kind in ("summary", "ledger") and item.state == "dropped":
        return [f"*Left out: a {item.kind} that was withdrawn*"]
    if item.call and result:
        if result.state == "excluded":
            return [f"### {label(item.label)}", "", f"*Excluded: block {result.id}*"]
        output = fenced(result.text.rstrip(), "text") if result.text.strip() else []
        diff = fenced(result.diff.rstrip("\n"), "diff") if result.diff else []
        request = asked(item.text).rstrip()
        said = result.diff or item.call.work in ("read", "plan") or request in item.call.title
        given = [] if said else fenced(request, "text")
        return [f"### {label(item.call.title)}", "", *given, *output, *diff]
    if item.kind in ("event", "error"):
        return [f"> {line}" for line in label(item.text).split("\n")]
    if item.kind in ("user", "assistant", "summary"):
        detail = ["", f"*{item.detail}*"] * bool(item.detail)
        return [f"## {item.role}", "", *closed(item.text.split("\n")), *detail]
    return [f"### {item.role}: {label(item.label)}", "", *fenced(item.text.rstrip(), "text")]
