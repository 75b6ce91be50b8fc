"""A tool's arguments, and how a model is told of them."""

from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Meta
from msgspec.structs import fields

from tare.schema.base import Record

UNLISTED = Meta(extra={"unlisted": True})
"""For an argument that other agents' habits bring, and that the definition need not carry."""

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object"}


class ToolArguments(Record, forbid_unknown_fields=True, omit_defaults=True):
    """An unknown argument is refused, as it is usually a misspelling."""


def schema_of(shape: Any) -> dict[str, Any]:
    """Only what a model needs, since every request carries it. Validation has the rest."""
    origin, inner = get_origin(shape), get_args(shape)
    if origin is Annotated:
        about = " ".join(it.description for it in inner[1:] if it.description)
        return {"description": about, **schema_of(inner[0])} if about else schema_of(inner[0])
    if origin in (Union, UnionType):  # With None, which a model says by leaving the argument out.
        return schema_of(inner[0])
    if origin is Literal:
        return {"enum": [*inner], "type": "string"}
    if origin in (list, tuple):
        return {"type": "array", "items": schema_of(inner[0])}
    if name := _TYPES.get(origin or shape):
        return {"type": name}
    listed = [it for it in fields(shape) if UNLISTED not in get_args(it.type)]
    schema = {"type": "object", "properties": {it.name: schema_of(it.type) for it in listed}}
    required = [it.name for it in listed if it.required]
    return {**schema, "required": required} if required else schema
