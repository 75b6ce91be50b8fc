"""Whether settings fit their shape. A fault never quotes a value: that might be a key."""

import difflib
from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Meta, convert, json, to_builtins
from msgspec.structs import fields

from tare.schema.base import Record
from tare.schema.config import Config, Table
from tare.schema.text import one_line, well_formed

Tables = dict[str, Any]

_EXPECTED = {
    tuple: 'should be a list, such as ["one", "two"]',
    str: "should be text in quotes",
    int: "should be a whole number, without quotes",
    float: "should be a number, without quotes",
    bool: "should be true or false, without quotes",
}
_PATTERNS = {
    "api_key_env": "should be the name of an environment variable; `tare login` stores a key",
    "api_key_command": "should be a command that prints the key",
    "base_url": "should start with http:// or https://",
}


class Misfit(ValueError):
    """The first thing that is wrong."""

    def __init__(self, keys: tuple[str, ...], fault: str) -> None:
        self.keys, self._fault = keys, fault

    def cause(self, skip: int = 0) -> str:
        """Its name leaves out `skip` tables that the reader knows."""
        name = one_line(".".join(self.keys[skip:]), 200)
        return f"`{name}` {self._fault}" if name else "it is not a table of settings"


def checked(tables: Tables) -> Config:
    """Strictly, so that `budget = true` is not a budget of 1."""
    plain = to_builtins(tables)
    try:
        config: Config = _fitted(plain, Config)
    except ValueError:
        raise next(_misfits(plain, Config, ())) from None
    return config


def _fitted(value: object, shape: Any) -> Any:
    json.encode(value)  # JSON can escape half a character, which no program could be given.
    return convert(value, shape)


def _misfits(value: object, shape: Any, keys: tuple[str, ...]) -> Iterator[Misfit]:
    """msgspec's own error leaves out the names that the user chose, and may quote the value."""
    try:
        _fitted(value, shape)
        return
    except ValueError:
        shape = get_args(shape)[0] if get_origin(shape) in (Union, UnionType) else shape
    if isinstance(value, dict) and get_origin(shape) is dict:
        for key, inner in value.items():
            yield from _misfits(inner, get_args(shape)[1], (*keys, key))
    elif isinstance(value, dict) and isinstance(shape, type) and issubclass(shape, Record):
        known = {it.encode_name: it.type for it in fields(shape)}
        for key, inner in value.items():
            if key in known:
                yield from _misfits(inner, known[key], (*keys, key))
            elif issubclass(shape, Table):
                yield Misfit((*keys, key), f"is not a setting; {_instead_of(key, [*known])}")
    elif isinstance(value, list) and get_origin(shape) is tuple:
        for inner in value:
            yield from _misfits(inner, get_args(shape)[0], keys)
    yield Misfit(keys, _expected(value, shape, keys))


def _expected(value: object, shape: Any, keys: tuple[str, ...]) -> str:
    if isinstance(value, str) and well_formed(value) != value:
        return "holds a broken character"
    if get_origin(shape) is Literal:
        *others, last = map(repr, get_args(shape))
        return f"should be {', '.join(others)} or {last}"
    if get_origin(shape) is Annotated:
        limits: Meta
        shape, limits = get_args(shape)
        if limits.pattern and type(value) is str:
            return _PATTERNS[keys[-1]]
        if not limits.pattern and type(value) in (shape, int):
            return "should be greater than 0" if limits.ge is None else "should be 0 or more"
    return _EXPECTED.get(get_origin(shape) or shape, "should be a table")


def _instead_of(key: str, known: list[str]) -> str:
    if key.lower() in ("api_key", "apikey", "key", "token"):
        return "store a key with `tare login`, or set `api_key_env`"
    close = difflib.get_close_matches(key.lower(), known, n=1)
    return f"the nearest is `{close[0]}`" if close else f"those here are {', '.join(known)}"
