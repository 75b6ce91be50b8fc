"""A Prompt as the exact body of a request."""

from tare.providers import chat, messages, responses
from tare.providers.adapter import Adapter, Object
from tare.schema.models import Api, Profile
from tare.schema.ports import Blobs
from tare.schema.prompt import Prompt

ADAPTERS: dict[Api, Adapter] = {"messages": messages, "responses": responses, "chat": chat}


def render(prompt: Prompt, profile: Profile, blobs: Blobs) -> Object:
    """The body shares data with the prompt, so it must not be changed in place."""
    return ADAPTERS[profile.api].render(prompt, profile, blobs)
