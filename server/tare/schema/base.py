"""Base classes for data that is stored or sent as JSON."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Json(BaseModel):
    """Immutable data, camelCase in JSON. Validators are built on first use, for a quick start."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,
    )


class Stored(Json):
    """Part of a session file. Fields that this release does not know are kept."""

    model_config = ConfigDict(extra="allow")
