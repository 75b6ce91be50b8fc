"""What the other wire models build on."""

from pydantic import ConfigDict

from tare.schema.base import Json


class Wire(Json):
    # Docstrings under fields become the protocol page's descriptions when it is generated.
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class Empty(Wire):
    pass


class SessionRef(Wire):
    session_id: str
