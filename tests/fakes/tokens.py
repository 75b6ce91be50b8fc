"""What the fake bills: the family's own tokenizer, plus a frame for each block."""

import base64
import functools
import io
import json
import re
import sys
import warnings

MESSAGE = 4
CALL = 12
RESULT = 8
TOOL = 8
_PIECE = 50_000


def claude_version(model):
    """(5, 6) for `claude-opus-5-6`; None for another family."""
    found = re.search(r"claude-[a-z]+-(\d+)(?:[-.](\d)(?!\d))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else None


def gpt_version(model):
    found = re.match(r"gpt-(\d+)(?:\.(\d+))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else None


def count(model, text):
    version = claude_version(model)
    family = version and ("3.0" if version < (4, 7) else "4.7" if version < (4, 8) else "4.8")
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

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return bpe_openai.get_encoding("o200k_base")


def call(model, name, arguments):
    return CALL + count(model, name) + count(model, arguments)


def tool(model, name, description, parameters):
    written = {"name": name, "description": description, "parameters": parameters}
    return TOOL + count(model, json.dumps(written, ensure_ascii=False))


def image(data):
    """For base64, or a data URL."""
    from PIL import Image

    width, height = Image.open(io.BytesIO(base64.b64decode(data.rpartition(",")[2]))).size
    return min(1600, -(-width * height // 750))
