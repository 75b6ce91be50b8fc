"""docs/protocol.md: the prose in page.md, around tables of the methods and the models."""

import re
from collections.abc import Iterable
from pathlib import Path
from string import Template

from scripts.protocol.shapes import Field, Shape, choices, shapes
from tare.service.protocol import METHODS


def page() -> str:
    prose = Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8"))
    sets = [f"### {name}\n\n`{options}`" for name, options in sorted(choices().items())]
    return prose.substitute(
        client=_methods("client"),
        server=_methods("server"),
        types="\n\n".join(map(_section, shapes())),
        sets="\n\n".join(sets),
    )


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(_cell(text) for text in line)} |" for line in lines)


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


def _linked(spelt: str) -> str:
    named = re.match(r"[A-Z]\w+", spelt)
    return f"[`{spelt}`](#{named[0].lower()})" if named else f"`{spelt}`"


def _methods(sender: str) -> str:
    rows = (
        [
            f"`{method.name}`",
            _linked(method.params.__name__),
            _linked(method.result.__name__) if method.result else "a notification",
            method.doc,
        ]
        for method in METHODS
        if method.sender == sender
    )
    return _table(["method", "params", "result", "meaning"], rows)


def _row(field: Field) -> list[str]:
    default = f"Default: `{field.default}`." if field.default else ""
    return [f"`{field.name}`", _linked(field.type), f"{field.doc} {default}".strip()]


def _section(shape: Shape) -> str:
    fields = _table(["field", "type", "meaning"], map(_row, shape.fields))
    parts = [f"### {shape.name}", shape.doc, fields if shape.fields else "`{}`"]
    return "\n\n".join(filter(None, parts))
