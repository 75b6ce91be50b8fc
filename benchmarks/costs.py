"""What the default policy, each of its levers, and routing do to the cost of recorded sessions.

TARE_RECORDINGS=FOLDER python -m benchmarks.costs [policy] [levers] [thresholds] [routing]
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from benchmarks import vocabulary
from tare.context.context import Context
from tare.context.costs.cache import is_cold
from tare.context.history import History
from tare.disk import places
from tare.importers.transcripts import read_transcript
from tare.models.tokenizers import Tokenizers
from tare.policy.replay.replayer import Replayer
from tare.policy.replay.simulation import Run
from tare.policy.rules import RULES, Rules
from tare.policy.split import head_weight
from tare.policy.warmth import HOUR
from tare.runtime.scales import scales, usual_tiers
from tare.schema.config import Config
from tare.schema.entries import Entry, Reply
from tare.store.blobs import BlobFolder

Table = dict[str, dict[str, float]]
"""Dollars by transcript and policy. The first policy is the one that the others are held to."""
Runs = dict[str, Run]
"""By transcript."""

MOST_MISSED = 0.03
THRESHOLDS = [
    replace(RULES, carry=carry, least_calls=least, horizon=horizon)
    for carry, least, horizon in product((4000, 6000, 8000, 12_000), (3, 5), (0.25, 0.5))
]


class Recordings:
    """Each with its own prices, and the lifetime of the cache that it was recorded with."""

    def __init__(self, folder: Path, tokenizers: Tokenizers) -> None:
        config = Config()
        self.short, long = scales(config, tokenizers, "5m"), scales(config, tokenizers, "1h")
        self.entries, self.replayers = dict(transcripts(folder)), {}
        for name, entries in self.entries.items():
            profiles = (it.call.profile for it in entries if isinstance(it, Reply))
            own = long if any(it.cache_seconds == HOUR for it in profiles) else self.short
            self.replayers[name] = Replayer(History().plus(entries), own, config.context.budget)
        self.full = {name: it.full() for name, it in self.replayers.items()}

    def under(self, rules: Rules = RULES, **changes: object) -> Runs:
        """The default policy, with these fields of it changed."""
        return {
            name: it.run(replace(it.default_policy(rules), **changes))
            for name, it in self.replayers.items()
        }

    def ratio(self, runs: Runs) -> float:
        return dollars(runs.values()) / dollars(self.full[name] for name in runs)

    def row(self, label: str, runs: Runs) -> str:
        worst = max(self.ratio({name: run}) for name, run in runs.items())
        missed = f"{sum(it.missed for it in runs.values())} ({share_missed(runs):.1%})"
        return f"| {label} | {self.ratio(runs):.3f} | {worst:.2f} | {missed} |"


def transcripts(recordings: Path) -> Iterator[tuple[str, list[Entry]]]:
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted((recordings / "sessions").glob("*.jsonl")):
            yield path.stem, read_transcript(path, Path(folder), BlobFolder(Path(folder))).entries


def dollars(runs: Iterable[Run]) -> float:
    return sum(run.input_cost or 0 for run in runs)


def share_missed(runs: Runs) -> float:
    return sum(it.missed for it in runs.values()) / sum(it.using for it in runs.values())


def provider_of(entries: list[Entry]) -> str:
    return next(it.call.profile.provider for it in reversed(entries) if isinstance(it, Reply))


def pooled(table: Table) -> dict[str, float]:
    policies = next(iter(table.values()))
    return {policy: sum(row[policy] for row in table.values()) for policy in policies}


def show(title: str, table: Table) -> None:
    first, *others = pooled(table)
    print(f"\n{title}\n\n| transcript | {first} | {' | '.join(others)} |")
    print("| --- |" + " ---: |" * (1 + len(others)))
    for name, row in {**table, "pooled": pooled(table)}.items():
        ratios = " | ".join(f"{row[policy] / row[first]:.2f}" for policy in others)
        print(f"| {name} | ${row[first]:.2f} | {ratios} |")


def whole_costs(runs: Mapping[str, Run]) -> dict[str, float]:
    return {policy: run.cost or 0 for policy, run in runs.items()}


def policy(recordings: Recordings) -> None:
    print("\n| transcript | full | managed | calls that miss |\n| --- | ---: | ---: | ---: |")
    managed = recordings.under()
    for name in (*managed, "pooled"):
        runs = {name: managed[name]} if name in managed else managed
        full = dollars(recordings.full[it] for it in runs)
        missed, using = (
            sum(getattr(it, key) for it in runs.values()) for key in ("missed", "using")
        )
        print(f"| {name} | ${full:.2f} | {recordings.ratio(runs):.2f} | {missed} of {using} |")


def compacting(*, only_when_cold: bool) -> Callable[[Context, float], bool]:
    """At a new message, once the conversation has 40,000 tokens."""

    def is_due(context: Context, now: float) -> bool:
        large = context.estimated - head_weight(context) > 40_000
        cold = not only_when_cold or is_cold(context, context.facts, now)
        return large and cold and context.blocks[-1].kind == "user"

    return is_due


def levers(recordings: Recordings) -> None:
    under, off = (
        recordings.under,
        {"shortens": False, "refreshes": False, "chooses_lifetime": False},
    )
    alone = {**off, "prune": None, "budget": None}
    rows = {
        "all, as by default": under(),
        "shortening alone": under(**alone | {"shortens": True}),
        "pruning alone": under(**off),
        "refreshes alone": under(**alone | {"refreshes": True}),
        "the choice of lifetime alone": under(**alone | {"chooses_lifetime": True}),
        "without shortening": under(shortens=False),
        "without gists": under(replace(RULES, gists=False)),
        "without the names in gists": under(replace(RULES, names=False)),
        "without folds": under(replace(RULES, folds=False)),
        "without the horizon": under(replace(RULES, horizon=1e9)),
        "without refreshes": under(refreshes=False),
        "without the choice of lifetime": under(chooses_lifetime=False),
        "also compacting at a new message": under(compacts_early=compacting(only_when_cold=False)),
        "the same, only if the cache is cold": under(
            compacts_early=compacting(only_when_cold=True)
        ),
        "all, starting on five minutes": under(scale_for=recordings.short),
        "the same without refreshes": under(scale_for=recordings.short, refreshes=False),
        "the same without the choice": under(scale_for=recordings.short, chooses_lifetime=False),
        "the same without either": under(scale_for=recordings.short, **off | {"shortens": True}),
    }
    print("\n| policy | pooled | worst | calls that miss |\n| --- | ---: | ---: | ---: |")
    for label, runs in rows.items():
        print(recordings.row(label, runs))


def thresholds(recordings: Recordings) -> None:
    """Each transcript is scored with the thresholds that the others would have chosen."""
    tried = {rules: recordings.under(rules) for rules in THRESHOLDS}

    def best(without: str | None) -> Rules:
        def score(rules: Rules) -> tuple[float, float]:
            runs = {name: run for name, run in tried[rules].items() if name != without}
            return max(share_missed(runs), MOST_MISSED), recordings.ratio(runs)

        return min(tried, key=score)

    print("\n| thresholds | pooled | worst | calls that miss |\n| --- | ---: | ---: | ---: |")
    for rules, runs in tried.items():
        label = f"carry {rules.carry}, {rules.least_calls} calls, horizon {rules.horizon}"
        print(recordings.row(label + " (best)" * (rules == best(None)), runs))
    left_out = {name: tried[best(name)][name] for name in recordings.full}
    print(recordings.row("leaving one out", left_out))


def routing(recordings: Recordings) -> None:
    table: Table = {}
    switches = 0
    for name, replayer in recordings.replayers.items():
        tiers, usual = (
            usual_tiers(provider_of(recordings.entries[name])),
            replayer.on(recordings.short),
        )
        runs = {"always powerful": usual.fixed(tiers["powerful"]), "routed": usual.routed(tiers)}
        runs["always balanced"] = usual.fixed(tiers["balanced"])
        table[name] = whole_costs(runs)
        switches += runs["routed"].switches
    show("Input and output cost with pruning, on the provider's default tiers", table)
    print(f"\nThe router changed the model {switches} times.")


def main() -> None:
    folder = os.environ.get("TARE_RECORDINGS")
    if not folder:
        sys.exit("Set TARE_RECORDINGS to a folder whose sessions/ holds agents' transcripts.")
    parts = {part.__name__: part for part in (policy, levers, thresholds, routing)}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"There is no part {unknown.pop()}. The parts are: {', '.join(parts)}.")
    recordings = Recordings(Path(folder), Tokenizers(places.cache_folder()))
    for name in sys.argv[1:] or parts:
        parts[name](recordings)


if __name__ == "__main__":
    with vocabulary.on_disk():
        main()
