"""A prompt's content blocks, as one message with what is attached to it."""

import base64
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from acp import RequestError
from acp import schema as s

from tare.acp.errors import INVALID
from tare.schema.text import one_line
from tare.service.wire.chat import Embedded, Send
from tare.workspace.files import resolve, stored_path

Block = (
    s.TextContentBlock
    | s.ImageContentBlock
    | s.AudioContentBlock
    | s.ResourceContentBlock
    | s.EmbeddedResourceContentBlock
)

_GOES_ON = re.compile(r" +[^\s/!]")
"""Words after a mention that opens the message, and no command."""
_LINES = re.compile(r"L?([1-9]\d{0,8})(?:[:-]L?([1-9]\d{0,8}))?")


def message(session_id: str, root: Path, blocks: Sequence[Block]) -> Send:
    text, names = "", ""
    images: list[str] = []
    embedded: list[Embedded] = []
    for block in blocks:
        if isinstance(block, s.TextContentBlock):
            if not text.strip() and not block.text.strip():
                continue
            if not text and not _GOES_ON.match(block.text):
                names = ""
            text = _joined(_joined(text, names, " "), block.text, "" if names else "\n")
            names = ""
            continue
        if isinstance(block, s.AudioContentBlock):
            raise RequestError(INVALID, "Tare takes no audio. Type the message.")
        name = None
        if isinstance(block, s.ImageContentBlock):
            images.append(block.data)
            name = (
                _embedded(root, block.uri, None).name if block.uri and _is_file(block.uri) else None
            )
        elif isinstance(block, s.ResourceContentBlock):
            embedded.append(_embedded(root, block.uri, None if _is_file(block.uri) else block.uri))
            name = embedded[-1].name
        elif isinstance(held := block.resource, s.BlobResourceContents) and _is_image(held):
            images.append(held.blob)
        else:
            embedded.append(_embedded(root, held.uri, _text_of(held)))
            name = embedded[-1].name
        if name:
            word = shlex.quote(name)
            if not text and word.startswith("/"):  # It would begin a command.
                word = f"'{word}'"
            names = _joined(names, word, " ")
    # A file that was mentioned keeps its place. One that the editor adds is no command's argument.
    text += names if text.strip() and text.endswith(" ") else ""
    if embedded and not text.strip():
        text = f"See {', '.join(shlex.quote(it.name) for it in embedded)}."
    return Send(session_id=session_id, text=text, images=tuple(images), embedded=tuple(embedded))


def _joined(first: str, second: str, between: str) -> str:
    apart = first and second and not first[-1].isspace() and not second[0].isspace()
    return first + between * bool(apart) + second


def _embedded(root: Path, uri: str, text: str | None) -> Embedded:
    if not _is_file(uri):
        return Embedded(name=unquote(uri), text=text)
    try:
        parts = urlsplit(uri)
    except ValueError:
        raise RequestError(INVALID, f"{one_line(uri, 200)} names no file. Leave it out.") from None
    host = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""
    path = Path(url2pathname(host + parts.path))
    if not os.path.lexists(path) and os.path.lexists(bare := uri.removeprefix("file://")):
        path = Path(bare)  # CodeCompanion does not encode `#`, `?` or `%`.
    # Its own name is kept, since a symlink's name may be what marks it as secret.
    name = stored_path(root, resolve(root, str(path.parent)) / path.name)
    found = _LINES.fullmatch(parts.fragment)
    lines = (int(found[1]), int(found[2] or found[1])) if found else None
    return Embedded(name=name, text=text, lines=lines)


def _is_file(uri: str) -> bool:
    return uri.lower().startswith("file:")


def _is_image(held: s.BlobResourceContents) -> bool:
    return (held.mime_type or "").startswith("image/")


def _text_of(held: s.TextResourceContents | s.BlobResourceContents) -> str:
    if isinstance(held, s.TextResourceContents):
        return held.text
    try:
        return base64.b64decode(held.blob).decode()
    except ValueError:
        told = f"{one_line(held.uri, 200)} is neither UTF-8 text nor an image. Leave it out."
        raise RequestError(INVALID, told) from None
