"""Prompt caches, as each provider accounts for them."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from tare.schema.models import Usage
from tests.fakes.seals import digest

LOOK_BACK = 20


@dataclass
class Unit:
    """One block of a request."""

    content: object
    tokens: int
    ttl: int | None = None
    """The lifetime in seconds, if a breakpoint ends here."""
    run: str | None = None
    """Neighbours of one run are a single position when a read looks back."""


@dataclass
class Reading:
    """A request that was found valid."""

    units: list[Unit]
    scheme: Literal["look-back", "breakpoints", "prefix"]
    minimum: int = 1024
    lifetime: int = 300
    """For the `prefix` scheme, which reads in multiples of `step`."""
    step: int = 1
    scope: str = ""
    """Requests share a cache only within a model and a scope."""
    binding: dict = field(default_factory=dict)
    """What the reply's signatures are bound to."""

    @property
    def tokens(self):
        return sum(unit.tokens for unit in self.units)


class Cache:
    def __init__(self):
        self._entries = {}

    def bill(self, model, reading, now):
        """The input usage of a request, which also writes and renews entries."""
        units = reading.units
        chained = accumulate((u.content for u in units), digest, initial=[model, reading.scope])
        keys = list(chained)[1:]
        sizes = list(accumulate(unit.tokens for unit in units))
        live = [at for at in _reachable(reading) if self._entries.get(keys[at], (0, 0))[0] > now]
        hit = max(live, default=None)
        read = 0
        if hit is not None:
            read, ttl = sizes[hit], self._entries[keys[hit]][1]
            self._entries[keys[hit]] = now + ttl, ttl
        written = 0
        for at, unit in enumerate(units):
            ttl = reading.lifetime if reading.scheme == "prefix" else unit.ttl
            if ttl and sizes[at] >= reading.minimum:
                self._entries[keys[at]] = now + ttl, ttl
                written = max(0, sizes[at] - read)
        if reading.scheme == "prefix":
            return Usage(input=sizes[-1], cache_read=read - read % reading.step)
        return Usage(input=sizes[-1], cache_read=read, cache_write=written)


def _reachable(reading):
    """The units at whose ends an entry would be found."""
    units = reading.units
    if reading.scheme == "prefix":
        return range(len(units))
    marked = [at for at, unit in enumerate(units) if unit.ttl]
    if reading.scheme == "breakpoints":
        return range(max(marked, default=-1) + 1)
    starts = (not (at and u.run and u.run == units[at - 1].run) for at, u in enumerate(units))
    places = list(accumulate(map(int, starts)))
    return [
        at
        for at in range(len(units))
        if any(at <= mark and places[mark] - places[at] < LOOK_BACK for mark in marked)
    ]
