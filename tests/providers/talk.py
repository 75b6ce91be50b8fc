"""A conversation through the provider layer alone, with no session and no agent."""

import json
import tomllib

from tare.config.checking import checked
from tare.models.catalogue import Catalogue
from tare.providers import calls
from tare.providers.render import render
from tare.schema.entries import Reasoning, Text, ToolCall, ToolSpec
from tare.schema.prompt import CallPiece, Message, Prompt, ReasoningPiece, ResultPiece, TextPiece

CLAUDE, GPT, LOCAL = EACH_API = "anthropic/claude-sonnet-5-6", "openai/gpt-6.2-sol", "local/small"
GEMINI, DEEPSEEK = "local/gemini-3.8-flash", "local/deepseek-v4-pro"
ROUTED = "openrouter/anthropic/claude-sonnet-5.6"
MISTRAL = "local/devstral-medium-latest"
EACH_DIALECT = (*EACH_API, GEMINI, DEEPSEEK, ROUTED, MISTRAL, "local/gpt-6-sol", "openai/gpt-5.4")
READ = ToolSpec(
    name="read",
    description="Read a file.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}},
)
CALL = "read", {"path": "a.py"}


def catalogue_in(home):
    config = checked(tomllib.loads((home / "config.toml").read_text()))
    return Catalogue(config, {}, home / "cache")


class Talk:
    def __init__(self, home, model, effort=None):
        self.home = home
        self.system, self.tools, self.cache_key = "Be brief.", [READ], "session"
        self.messages, self.events, self.blobs, self.breakpoints = [], [], {}, {}
        self.use(model, effort)

    def use(self, model, effort=None):
        catalogue = catalogue_in(self.home)
        self.profile = catalogue.facts(model, effort).profile
        self.endpoint = catalogue.endpoint(self.profile.provider)
        for message in self.messages:
            message.own = False

    @property
    def encoded(self):
        prompt = Prompt(self.system, self.tools, self.messages, self.cache_key, self.breakpoints)
        return render(prompt, self.profile, self.blobs)

    @property
    def body(self):
        return json.loads(self.encoded)

    def of_type(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def send(self, text="Hello", stall=30):
        """Answers any open calls, says `text` unless it is None, and keeps the reply."""
        last = self.messages[-1].pieces if self.messages else []
        pieces = [ResultPiece(it.call_id, "x = 1") for it in last if isinstance(it, CallPiece)]
        pieces += [TextPiece(text)] if text else []
        if pieces:
            self.messages.append(Message("user", pieces))
        end = len(self.messages) - 1
        self.breakpoints[end] = [len(self.messages[-1].pieces) - 1]
        sent = self.encoded
        del self.breakpoints[end]
        answer = await calls.call(self.endpoint, self.profile, sent, self.events.append, stall)
        if said := [piece for part in answer.parts if (piece := _piece(part))]:
            self.messages.append(Message("assistant", said, own=True))
        return answer


def _piece(part):
    match part:
        case Text():
            return TextPiece(part.text, part.native)
        case Reasoning():
            return part.native and ReasoningPiece(part.text, part.native)
        case ToolCall():
            given = json.loads(part.arguments) if part.arguments.endswith("}") else {}
            return CallPiece(part.call_id, part.name, json.dumps(given), given, part.native)
