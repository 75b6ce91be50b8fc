"""A Context's sent blocks, grouped into messages."""

from tare.context.reasoning import made_by
from tare.schema.blocks import Context
from tare.schema.entries import Reply
from tare.schema.prompt import Message, Prompt

_SPOKEN_BY_MODEL = frozenset({"assistant", "reasoning", "toolCall"})


def prompt_of(context: Context, cache_key: str) -> Prompt:
    system, tools = [], []
    messages: list[Message] = []
    current = None
    for block in context.blocks:
        sent, origin = block.sent, block.origin
        if sent is None:
            continue
        if origin.source and origin.source.tool:
            tools.append(origin.source.tool)
        elif block.step < 0:
            system.append(sent.text)
        else:
            assert sent.piece
            spoken = origin.kind in _SPOKEN_BY_MODEL
            # A call closes its last message even if no reply came, so that the next extends it.
            if current != (spoken, block.step):
                current = spoken, block.step
                entry = origin.entry
                own = spoken and isinstance(entry, Reply) and made_by(entry, context.profile)
                messages.append(Message("assistant" if spoken else "user", [], own))
            if block.breakpoint:
                messages[-1].breakpoints.append(len(messages[-1].pieces))
            messages[-1].pieces.append(sent.piece)
    return Prompt("\n\n".join(system), tools, messages, cache_key)
