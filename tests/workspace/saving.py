"""A user's side of the workspace tests: saved files and unsaved buffers."""

from tare.schema.ports import NoEditor


class Buffers(NoEditor):
    def __init__(self, unsaved=None):
        self.texts = unsaved or {}

    def unsaved(self, path):
        return self.texts.get(path)


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def numbered(count):
    return "".join(f"this is line {number}\n" for number in range(1, count + 1))
