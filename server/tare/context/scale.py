"""What weighs blocks for one model."""

from msgspec import Struct

from tare.schema.models import ModelFacts
from tare.schema.ports import TokenCounter


class Scale(Struct, frozen=True):
    facts: ModelFacts
    counter: TokenCounter
