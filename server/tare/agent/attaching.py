"""Attachments that a model or a file chose, and so get no more than `read` would give unasked."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from tare.schema.entries import Attachment
from tare.schema.ports import Blobs, Editor
from tare.schema.redaction import redact
from tare.workspace import attachments
from tare.workspace.files import is_inside, resolve
from tare.workspace.mentions import Mention
from tare.workspace.secrets.known import known_secrets


def is_free(root: Path, path: str) -> bool:
    """What needs approval is only named, so that the model has to ask to read it."""
    real = resolve(root, path)
    return is_inside(root, real) and not is_inside(root / ".git", real)


def attached(
    root: Path, editor: Editor, blobs: Blobs, wanted: Iterable[Mention], room: int
) -> tuple[Attachment, ...]:
    """With the workspace's secret values masked. It blocks."""
    names = [
        f'@"{it.path}"' + (f":{it.start}-{it.end}" if it.start else "")
        for it in wanted
        if '"' not in it.path
    ]
    if not names:
        return ()
    (known := known_secrets(root)).refresh()
    found, secrets = (
        attachments.mentioned(root, editor, blobs, " ".join(names), room),
        known.values(),
    )
    return tuple(replace(it, text=redact(it.text, secrets)) for it in found)
