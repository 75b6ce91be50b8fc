"""The tokens that a provider puts around a block's text. docs/weights.md gives their source."""

import json
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from tare.context.blocks import Content, LoggedBlock
from tare.schema.entries import Image, Reply, ToolCall
from tare.schema.prompt import CallPiece, ResultPiece, TextPiece


class Framing(Struct, frozen=True):
    message: int = 5
    reasoning: int = 4
    tool: int = 8
    declares_tools: bool = False
    """The model sees tools as TypeScript types, which are far shorter than their JSON Schema."""
    call: int = 12
    argument: int | None = None
    """For each argument, where the model sees them in tags of their own and not as JSON."""
    result: int = 8
    parallel_result: int = 8
    """For each of several results in one message."""
    pixels_a_token: int = 750
    image_limit: int = 1600

    def written(self, logged: LoggedBlock, content: Content) -> str:
        """The text that the model sees."""
        piece = content.piece
        if logged.source and (tool := logged.source.tool):
            if self.declares_tools:
                return f"// {tool.description}\ntype {tool.name} = {_declared(tool.parameters)}"
            return json.dumps(to_builtins(tool), ensure_ascii=False)
        if not isinstance(piece, CallPiece):
            return content.text
        if self.argument is None:
            return f"{piece.name} {piece.arguments}"
        values = (
            f"{key} {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for key, value in piece.input.items()
        )
        return " ".join((piece.name, *values))

    def around(self, logged: LoggedBlock, content: Content) -> int:
        piece = content.piece
        if logged.source:
            return self.tool if logged.kind == "tool" else 1
        if isinstance(piece, CallPiece):
            return self.call + (self.argument or 0) * len(piece.input)
        if isinstance(piece, ResultPiece):
            frame = self.parallel_result if _has_siblings(logged) else self.result
            return frame + sum(map(self._image, piece.images))
        if isinstance(piece, TextPiece):
            return self.message + sum(map(self._image, piece.images))
        return self.reasoning if logged.kind == "reasoning" else self.result

    def _image(self, image: Image) -> int:
        return min(self.image_limit, -(-image.width * image.height // self.pixels_a_token))


_CLAUDE = Framing(message=3, reasoning=16, call=34, argument=14, result=12, parallel_result=27)
_CLAUDE_4_7 = replace(_CLAUDE, message=5, call=39, argument=19, parallel_result=31)
_FRAMINGS = {
    "claude-3": _CLAUDE,
    "claude-4.7": _CLAUDE_4_7,
    "claude-4.8": replace(_CLAUDE_4_7, message=2, call=23, result=5),
    "o200k_base": Framing(
        message=6,
        tool=2,
        declares_tools=True,
        call=13,
        result=10,
        parallel_result=10,
        pixels_a_token=1024,
    ),
}
_CHAT_TEMPLATE = Framing()


def framing_of(tokenizer: str | None) -> Framing:
    return _FRAMINGS.get(tokenizer or "", _CHAT_TEMPLATE)


def _declared(schema: Any) -> str:
    match schema:
        case {"enum": list(values)}:
            return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
        case {"anyOf": list(options)} | {"oneOf": list(options)}:
            return " | ".join(map(_declared, options))
        case {"properties": dict(properties)} if properties:
            fields = (f"{_remark(it)}{name}: {_declared(it)},\n" for name, it in properties.items())
            return f"{{\n{''.join(fields)}}}"
        case {"items": items}:
            return f"{_declared(items)}[]"
        case {"type": named}:
            return str(named)
    return "any"


def _remark(schema: Any) -> str:
    described = isinstance(schema, dict) and schema.get("description")
    return f"// {described}\n" if described else ""


def _has_siblings(result: LoggedBlock) -> bool:
    reply = result.call and result.call.entry
    return isinstance(reply, Reply) and sum(type(it) is ToolCall for it in reply.parts) > 1
