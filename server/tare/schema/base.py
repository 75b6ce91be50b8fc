"""Data that is stored or sent as JSON."""

from typing import Annotated, Any, TypeVar, dataclass_transform

from msgspec import Meta, Struct, StructMeta, convert, field, to_builtins

T = TypeVar("T")
PositiveInt = Annotated[int, Meta(gt=0)]
NonNegativeInt = Annotated[int, Meta(ge=0)]
PositiveFloat = Annotated[float, Meta(gt=0)]
NonNegativeFloat = Annotated[float, Meta(ge=0)]


class _ByName(StructMeta):
    """msgspec does not hand `kw_only` down to subclasses."""

    def __new__(cls, *definition: Any, **options: Any) -> "_ByName":
        return super().__new__(cls, *definition, kw_only=True, **options)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Record(Struct, frozen=True, metaclass=_ByName):
    """Immutable data. Its types are checked when it is parsed, and not when it is made."""


class Json(Record, rename="camel"):
    """Fields that this release does not know are passed over."""


def parsed(kind: type[T], fields: object) -> T:
    """Raises ValueError, saying where, unless they fit. `"5"` and `5.0` will do for `5`."""
    return convert(fields, kind, strict=False)


def checked(record: T) -> T:
    """For one that was made of another program's values."""
    return parsed(type(record), to_builtins(record))
