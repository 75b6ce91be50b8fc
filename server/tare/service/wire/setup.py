"""Keys, and what an editor tells the server."""

from typing import Literal

from tare.schema.ports import Diagnostic
from tare.service.wire.base import Wire


class Login(Wire):
    provider: str
    key: str


class Provider(Wire):
    name: str
    needs_key: bool
    has_key: bool


class Providers(Wire):
    providers: tuple[Provider, ...]


class Options(Wire):
    """`initializationOptions`. An editor that sends none gets hover and code actions."""

    save: bool = False
    """The client answers `tare/editor/save`."""
    diagnostics: bool = False
    """The client answers `tare/editor/diagnostics`."""
    hover: Literal["anywhere", "first-line", "off"] | None = None
    """Overrides `editor.hover` in config.toml."""


class FileRef(Wire):
    uri: str


class FileWeight(Wire):
    tokens: int
    text: str
    """The hover's line."""
    short: str


class DiagnosticsWanted(Wire):
    uri: str | None
    """Answer once this file's have settled; null asks for all that are known now."""


class Diagnostics(Wire):
    diagnostics: tuple[Diagnostic, ...]
    """With absolute paths."""
