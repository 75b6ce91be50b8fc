"""The wire models as plain data, with their types spelt as TypeScript spells them."""

import ast
import inspect
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from msgspec.structs import fields

from tare.schema.base import Json
from tare.service.protocol import METHODS
from tare.service.wire.setup import Options

_SCALARS = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    doc: str
    default: str | None
    """JSON, for a field that a client may leave out. The server leaves out none."""


@dataclass(frozen=True)
class Shape:
    name: str
    doc: str
    fields: list[Field]


def shapes() -> list[Shape]:
    written = [m.params if m.sender == "client" else m.result for m in METHODS]
    by_client = set(_reachable([Options, *written]))
    return [
        Shape(model.__name__, _line(model.__doc__), list(_fields(model, model in by_client)))
        for model in _models()
    ]


def choices() -> dict[str, str]:
    """The named sets of strings that the models use."""
    used = {part for model in _models() for field in fields(model) for part in _parts(field.type)}
    return {
        name: _options(literal) for literal, name in _literal_names().items() if literal in used
    }


def _models() -> list[type[Json]]:
    found = _reachable([Options, *(model for m in METHODS for model in (m.params, m.result))])
    return sorted(set(found), key=lambda model: model.__name__)


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _reachable(annotations: Iterable[Any]) -> Iterator[type[Json]]:
    for annotation in annotations:
        for part in _parts(annotation):
            if isinstance(part, type) and issubclass(part, Json):
                yield part
                yield from _reachable(field.type for field in fields(part))


@cache
def _literal_names() -> dict[Any, str]:
    modules = sorted({model.__module__ for model in _models()})
    return {
        value: name
        for module in modules
        for name, value in vars(sys.modules[module]).items()
        if get_origin(value) is Literal
    }


def _options(literal: Any) -> str:
    return " | ".join(map(json.dumps, get_args(literal)))


def _spell(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return _literal_names().get(annotation) or _options(annotation)
    if origin in (Union, UnionType):
        return " | ".join(map(_spell, arguments))
    if origin is tuple and arguments[-1] is ...:
        member = _spell(arguments[0])
        return f"({member})[]" if " | " in member else f"{member}[]"
    if origin is tuple:
        return f"[{', '.join(map(_spell, arguments))}]"
    if origin is None and issubclass(annotation, Json):
        return str(annotation.__name__)
    return _SCALARS[annotation]


def _fields(model: type[Json], by_client: bool) -> Iterator[Field]:
    docs = _field_docs(model)
    for field in fields(model):
        default = json.dumps(field.default) if by_client and not field.required else None
        yield Field(field.encode_name, _spell(field.type), docs.get(field.name, ""), default)


def _field_docs(model: type[Json]) -> dict[str, str]:
    docs = {}
    for base in reversed(model.__mro__[: model.__mro__.index(Json)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(doc))):
                    docs[name] = _line(doc)
    return docs


def _line(doc: str | None) -> str:
    return " ".join((doc or "").split())
