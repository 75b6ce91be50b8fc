"""Generates what must follow the wire models: the protocol page and the TypeScript types."""

from pathlib import Path

from scripts.protocol.page import page
from scripts.protocol.typescript import typescript

_REPOSITORY = Path(__file__).parents[2]


def generated() -> dict[Path, str]:
    return {
        _REPOSITORY / "docs/protocol.md": page(),
        _REPOSITORY / "clients/vscode/shared/protocol.ts": typescript(),
    }
