"""The fields above a Markdown file's text, read as loosely as people write them."""

import re
from contextlib import suppress
from functools import lru_cache
from textwrap import dedent

from msgspec import Struct

from tare.schema.errors import TareError
from tare.schema.text import well_formed

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:(.*(?:\n[ \t#-].*|\n$)*)""", re.MULTILINE)
_PLAIN = re.compile(r"(\w[^#\n]*)?")
_QUOTED = re.compile(r'"[^"\\\n]*"')
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
_MAX_DESCRIPTION = 1024


class Document(Struct, frozen=True):
    front: str
    body: str
    fields: dict[str, object]
    """By `_key`, so that `allowed-tools` and `allowedTools` are one field."""

    def has(self, name: str) -> bool:
        return _key(name) in self.fields

    def text(self, name: str) -> str:
        return str(self.fields.get(_key(name), "")).strip()

    def flag(self, name: str, default: bool = False) -> bool:
        word = self.text(name).lower()
        return word not in ("false", "no", "off", "0") if word else default

    def items(self, name: str, item: re.Pattern[str]) -> list[str]:
        """Of a YAML list, or of a text that holds several."""
        value = self.fields.get(_key(name), "")
        texts = value if isinstance(value, list) else [_COMMENT.sub("", str(value))]
        return [found.strip() for text in texts for found in item.findall(str(text))]

    def description(self) -> str:
        text = self.text("description") or self.body.partition("\n")[0].lstrip("# ")
        return well_formed(" ".join(text.split())[:_MAX_DESCRIPTION])

    def check_limits(self, *names: str) -> None:
        """Refuses a file in which a slip hides one of these fields, as each is a restriction."""
        for name in names:
            spelling = "[-_ ]?".join(name.split("-"))
            pattern = rf"""(?im)^[ \t]*["']?{spelling}["']?[ \t]*[:=]"""
            if len(re.findall(pattern, self.front or self.body)) > self.has(name):
                raise TareError(
                    f"its `{name}` cannot be read. Write it once, at the start of a line, "
                    "between two `---` lines at the top of the file."
                )


@lru_cache(maxsize=1024)
def parse(text: str) -> Document:
    """Every field is optional, and so is the front matter."""
    if parts := _FRONT_MATTER.match(text):
        return Document(parts[1], parts[2].strip(), _fields(dedent(parts[1]).replace("\xa0", " ")))
    if text.lstrip().startswith("---"):
        raise TareError("line 1: this `---` is never closed. Add a `---` line below the fields.")
    return Document("", text.strip(), {})


def _key(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


def _fields(front: str) -> dict[str, object]:
    """A field that YAML refuses, as it does `globs: *.ts` or `Use for: soups`, is plain text."""
    if front.lstrip().startswith("{"):
        return {_key(name): value for name, value in _yaml(front).items()}
    fields: dict[str, object] = {}
    for name, written in _FIELD.findall(front):
        value = text = written.strip()
        if _QUOTED.fullmatch(text):  # These two forms spare the start the import of YAML.
            value = text[1:-1]
        elif not _PLAIN.fullmatch(text):
            value = _yaml(f"value: {written}").get("value", text)
        # In these two, `[draft]` is prose and no list.
        prose = _key(name) in ("description", "argumenthint") and not isinstance(value, str)
        fields[_key(name)] = text if prose else value
    return fields


def _yaml(text: str) -> dict[str, object]:
    import yaml

    with suppress(yaml.YAMLError, RecursionError, ValueError):
        # Aliases could make a value of any size out of a few lines.
        if not any(isinstance(it, yaml.AliasToken) for it in yaml.scan(text, yaml.BaseLoader)):
            # The base loader makes only strings, so a skill may be named `no` or `2048`.
            fields = yaml.load(text, yaml.BaseLoader)
            return fields if isinstance(fields, dict) else {}
    return {}
