"""From a log to the Context of its next request. Pure: no clock, disk or network.

There is one way to a Context: `extend` an earlier one, or a blank one. It places the new entries,
settles the reasoning and weighs, each from the first block that changed.
"""

from collections.abc import Iterable
from math import inf

from tare.context.context import Context, Layout
from tare.context.history import History
from tare.context.placing import place
from tare.context.reasoning import settle_reasoning
from tare.context.scale import Scale
from tare.context.weights.weighing import weigh
from tare.schema.entries import Entry
from tare.schema.models import Profile


def extend(
    context: Context, history: History, patience: float = inf, *, sure: bool = False
) -> Context:
    """The same model's context of a longer history, or of any other.

    If more than `patience` characters would have to be counted, their weights are guessed. An
    extension with more patience replaces the guesses. To be `sure` of the request's size, what is
    sent is counted however long that takes; in a long session it is a small part of the whole.
    """
    if history is context.history and not context.would_refine(patience, sure):
        return context
    longer = Context(context.profile, history, context.as_recorded, scale=context.scale)
    weigh(longer, context, _lay_out(longer, context), patience, sure)
    return longer


def blank(scale: Scale, *, as_recorded: bool = False) -> Context:
    return Context(scale.facts.profile, as_recorded=as_recorded, scale=scale)


def assemble(entries: Iterable[Entry], scale: Scale) -> Context:
    return extend(blank(scale), History().plus(entries))


def after(context: Context, entry: Entry) -> Context:
    """What the context would be if this entry were logged."""
    longer = context.history.after(entry)
    if context.uncounted:
        return extend(context, longer, 0, sure=not context.guessed)
    return extend(context, longer)


def lay_out(history: History, profile: Profile, *, as_recorded: bool = False) -> Layout:
    """For a past request, which needs no weights."""
    layout = Layout(profile, history, as_recorded)
    _lay_out(layout, Layout(profile))
    return layout


def _lay_out(layout: Layout, earlier: Layout) -> int:
    """Returns the position of the first block that may have changed."""
    return settle_reasoning(layout, earlier, place(layout, earlier))
