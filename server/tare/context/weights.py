"""What each block weighs."""

from tare.schema.blocks import Context
from tare.schema.models import ModelFacts
from tare.schema.ports import TokenCounter

_OVERHEAD = 4


def weigh(context: Context, facts: ModelFacts, counter: TokenCounter) -> None:
    """Fill in every block's weights, and the context's `counted` and `approximate`."""
    contents = [it for block in context.blocks for it in (block.origin.content, block.sent) if it]
    counts = counter.count_all({content.digest: content.text for content in contents})
    for block in context.blocks:
        block.tokens = counts[block.origin.content.digest] + _OVERHEAD
        block.sent_tokens = counts[block.sent.digest] + _OVERHEAD if block.sent else 0
    context.counted, context.approximate = context.estimated, not counter.exact
