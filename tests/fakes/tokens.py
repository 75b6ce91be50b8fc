"""What the fake bills: the family's own tokenizer, plus a frame for each block."""

import base64
import contextlib
import functools
import io
import json
import re
import sys
from typing import NamedTuple

from tests.fakes.script import as_text

_PIECE = 50_000


class Frame(NamedTuple):
    """The tokens around each kind of block, as the usage in real transcripts shows them."""

    message: int
    call: int
    argument: int
    result: int
    parallel_result: int


_CLAUDE_FRAMES = {
    "3.0": Frame(3, 34, 14, 12, 27),
    "4.7": Frame(5, 39, 19, 12, 31),
    "4.8": Frame(2, 23, 19, 5, 31),
}


def claude_version(model):
    """(5, 6) for `claude-opus-5-6`; None for another family."""
    found = re.search(r"claude-[a-z]+-(\d+)(?:[-.](\d)(?!\d))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else None


def gpt_version(model):
    found = re.match(r"gpt-(\d+)(?:\.(\d+))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else None


def _claude_family(model):
    version = claude_version(model)
    return version and ("3.0" if version < (4, 7) else "4.7" if version < (4, 8) else "4.8")


def frame(model):
    other = Frame(6, 13, 0, 10, 10) if gpt_version(model) else Frame(5, 12, 0, 8, 8)
    return _CLAUDE_FRAMES.get(_claude_family(model), other)


def count(model, text):
    family = _claude_family(model)
    return sum(_count(family, text[at : at + _PIECE]) for at in range(0, len(text), _PIECE))


@functools.cache
def _count(family, text):
    if family and sys.version_info >= (3, 12):
        import ctok

        return max(1, ctok.token_count(text, family) - ctok.token_count("a", family) + 1)
    tokens = len(_o200k().encode_ordinary(text))
    return round(tokens * {None: 1, "3.0": 1.25}.get(family, 1.61))


@functools.cache
def _o200k():
    """From a wheel, so that it is there whatever a test does to tiktoken's cache."""
    import bpe_openai

    return bpe_openai.get_encoding("o200k_base")


def message(model, text):
    return frame(model).message + count(model, text)


def call(model, name, arguments):
    """Claude sees each argument in tags of its own; other models see the JSON."""
    around = frame(model)
    with contextlib.suppress(ValueError, AttributeError):
        if around.argument:
            given = json.loads(arguments)
            arguments = " ".join(f"{key} {as_text(value)}" for key, value in given.items())
            return around.call + around.argument * len(given) + count(model, f"{name} {arguments}")
    return around.call + count(model, f"{name} {arguments}")


def tool(model, name, description, parameters):
    """GPT sees a tool as a TypeScript type; other models see the JSON."""
    if gpt_version(model):
        return 2 + count(model, f"// {description}\ntype {name} = {_typescript(parameters)}")
    written = {"name": name, "description": description, "parameters": parameters}
    return 8 + count(model, json.dumps(written, ensure_ascii=False))


def _typescript(schema):
    if "items" in schema:
        return _typescript(schema["items"]) + "[]"
    if "properties" not in schema:
        return " | ".join(map(json.dumps, schema.get("enum", []))) or str(schema.get("type", "any"))
    lines = ["{"]
    for name, field in schema["properties"].items():
        lines += [f"// {field['description']}"] if "description" in field else []
        lines.append(f"{name}: {_typescript(field)},")
    return "\n".join([*lines, "}"])


def image(model, data):
    """For base64, or a data URL."""
    from PIL import Image

    width, height = Image.open(io.BytesIO(base64.b64decode(data.rpartition(",")[2]))).size
    return min(1600, -(-width * height // (1024 if gpt_version(model) else 750)))
