"""Where a request asks for its prefix to be cached."""

from tare.schema.blocks import Context
from tare.schema.entries import Reply


def place_breakpoints(context: Context) -> None:
    """After the tools, at the edge of the pruned part, on what is cached, and at the end.

    A read looks back only 20 positions from a breakpoint, so the longest prefix that an earlier
    call wrote gets one of its own, however much has been added or changed since.
    """
    name = context.profile.name
    written = {
        mark
        for entry in context.entries
        if type(entry) is Reply and entry.usage and entry.call.profile.name == name
        for mark in entry.call.marks
    }
    head = edge = cached = end = None
    for block in context.blocks:
        if block.sent is None or block.origin.kind == "reasoning":
            continue
        if block.step < 0:
            head = block
            continue
        end = block
        if block.state == "pruned":
            edge = block
        if block.mark in written:
            cached = block
    for chosen in (head, edge, cached, end):
        if chosen:
            chosen.breakpoint = True
