"""Which stored reasoning a request may still hold, and the fingerprints that decide it.

A thinking signature can cover all that came before it, and the signed blocks must form an
unbroken chain. So each call logs its `bond`, a fingerprint of its request without the reasoning,
and the last reasoning block that it held. Reasoning is valid while both still match.
"""

from tare.schema.blocks import Block, Context
from tare.schema.entries import Reply
from tare.schema.models import Profile

# The largest prime that JSON readers hold exactly.
_MODULUS = 2**53 - 111
_MULTIPLIER = 6364136223846793005


def settle_reasoning(context: Context, refused_before: int, as_recorded: bool) -> None:
    """Drop the reasoning that cannot be sent, and fingerprint every prefix of the rest."""
    blocks, profile = context.blocks, context.profile
    mark = bond = reply_bond = 0
    reply = last = predecessor = None
    altered = False
    for index, block in enumerate(blocks):
        origin = block.origin
        entry = origin.entry
        if entry is not reply and type(entry) is Reply:
            reply, reply_bond, altered = entry, bond, False
            predecessor = None
        if origin.kind == "reasoning":
            assert reply
            predecessor = predecessor or reply.call.last_reasoning
            if block.sent is not None and not as_recorded:
                why = _unsendable(blocks, index, reply, profile, refused_before)
                if not why and (profile.binds or reply.call.profile.binds):
                    if altered or reply_bond != reply.call.bond:
                        why = "the history before it has changed"
                    elif last is not None and last != predecessor:
                        why = "the reasoning before it is no longer sent"
                if why:
                    block.state, block.sent, block.why = "dropped", None, why
            if origin.content.piece:
                predecessor = origin.id
            if block.sent is not None:
                last = origin.id
        else:
            altered = altered or block.sent is not origin.content
            if block.sent is not None:
                bond = (bond * _MULTIPLIER + block.sent.digest) % _MODULUS
        if block.sent is not None:
            block.mark = mark = (mark * _MULTIPLIER + block.sent.digest + 1) % _MODULUS
    context.bond, context.last_reasoning = bond, last


def made_by(reply: Reply, profile: Profile) -> bool:
    """Whether a reply's native parts mean anything to this provider."""
    made = reply.call.profile
    same = made.provider == profile.provider and made.api == profile.api
    return same and reply.call.request_hash is not None


def _unsendable(
    blocks: list[Block], index: int, reply: Reply, profile: Profile, refused_before: int
) -> str:
    if reply.call.request_hash is None:
        return "imported reasoning cannot be sent again"
    if blocks[index].origin.content.piece is None:
        return "the provider does not take it back"
    # Claude models skip each other's thinking; elsewhere it is only known to suit its own model.
    same_model = profile.api == "messages" or reply.call.profile.name == profile.name
    if not made_by(reply, profile) or not same_model:
        return "it came from another model"
    if reply.id < refused_before:
        return "the provider refused it"
    for at in range(index + 1, len(blocks)):
        after = blocks[at]
        if after.origin.entry is not reply or after.kind == "toolResult":
            break
        if after.kind == "reasoning":
            continue
        if profile.api == "responses":  # The very item that followed it must still follow it.
            return "" if after.sent is after.origin.content else "what followed it has changed"
        if after.sent is not None:
            return ""
    return "nothing follows it"
