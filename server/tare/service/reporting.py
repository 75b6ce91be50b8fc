"""`tare report`: what other agents' transcripts on this machine cost, and what Tare's would."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tare.context.history import History
from tare.importers.places import everywhere
from tare.importers.transcripts import read_transcript
from tare.policy.bill import Bill, bill_of
from tare.policy.replay.replayer import Replayer
from tare.runtime.scales import scales
from tare.runtime.setup import Setup
from tare.schema import entries as e
from tare.schema.base import Json
from tare.schema.errors import TareError, explain
from tare.schema.text import counted, dollars, one_line
from tare.service.billing import chart, facts_finder, where_it_went

MOST_BYTES = 128_000_000
"""Of one transcript, which is held in memory while it is read."""
SIMULATED_BYTES = 20_000_000
"""Replaying is far slower than adding up, so by default only the latest are replayed."""
_KINDS = {"user": "your messages", "assistant": "the model's words", "reasoning": "reasoning"}
_MOST_ROWS = 8
_MOST_SKIPPED = 3


class Spent(Json):
    total: float
    new_input: float
    cached_input: float
    output: float
    rewrites: dict[str, float]
    other: dict[str, float]


class Simulated(Json):
    transcripts: int = 0
    full: float = 0
    """Input dollars as the agents kept the history."""
    managed: float = 0
    calls: int = 0
    """Those that used something from earlier."""
    missed: int = 0


class Report(Json):
    transcripts: dict[str, int]
    calls: int
    unpriced: int
    cost: Spent
    kinds: dict[str, float]
    """Each kind's share of the logged text that was sent."""
    tare: Simulated
    skipped: tuple[str, ...]


def transcripts() -> list[tuple[Path, int]]:
    """With their sizes, the latest first."""
    found = []
    for path in everywhere():
        with suppress(OSError):
            if path.is_file():
                found.append((path.stat(), path))
    found.sort(key=lambda it: -it[0].st_mtime)
    return [(path, status.st_size) for status, path in found]


class Reporting:
    """Takes one transcript at a time, and keeps only sums."""

    def __init__(self, setup: Setup, *, replay_all: bool) -> None:
        self._setup, self._facts_for = setup, facts_finder(setup.config)
        self._room = None if replay_all else SIMULATED_BYTES
        self._bill, self._tare = Bill(), Counter[str]()
        self._agents, self._kinds = Counter[str](), Counter[str]()
        self._seen: set[int] = set()
        self._skipped: list[str] = []

    def take(self, path: Path, size: int) -> None:
        try:
            if size > MOST_BYTES:
                raise TareError(f"It is over {MOST_BYTES // 10**6} MB.")
            transcript = read_transcript(path, path.parent, None)
            bill = bill_of(transcript.entries, self._facts_for, self._is_new)
            if not bill.calls:
                return
            self._agents[transcript.agent] += 1
            self._bill.add(bill)
            history = History().plus(transcript.entries)
            self._weigh(history)
            if bill.total and (self._room is None or self._room > 0):
                self._room = self._room and self._room - size
                self._replay(history)
        except Exception as error:  # One odd file must not cost the whole report.
            if "holds no messages" not in (cause := explain(error)) and size:
                self._skipped.append(cause if str(path) in cause else f"{path}: {cause}")

    def result(self) -> Report:
        bill, weight = self._bill, self._kinds.total()
        parts = {name: getattr(bill, name) for name in Spent.__struct_fields__}
        return Report(
            transcripts=dict(self._agents),
            calls=bill.calls,
            unpriced=bill.unpriced,
            cost=Spent(**parts),
            kinds={kind: size / weight for kind, size in self._kinds.most_common() if size},
            tare=Simulated(**self._tare),
            skipped=tuple(self._skipped),
        )

    def text(self) -> str:
        return "\n".join(self._lines(self.result()))

    def _is_new(self, entry: e.Reply | e.Spend) -> bool:
        """A resumed or forked transcript repeats the calls of the one that it came from."""
        usage = entry.usage
        assert usage
        said = entry.parts if isinstance(entry, e.Reply) else entry.time
        key = hash((usage.input, usage.cache_read, usage.output, repr(said)))
        known = key in self._seen
        self._seen.add(key)
        return not known

    def _weigh(self, history: History) -> None:
        """Each block counts once for each later call, up to the next compaction."""
        calls = 0
        for entry in reversed(history.branch):
            for block in history.blocks.get(entry.id, ()):
                kind = _KINDS.get(block.kind, "reminders, files and summaries")
                if block.tool:
                    part = "calls" if block.kind == "toolCall" else "results"
                    kind = f"{block.tool.lower()} {part}"
                self._kinds[kind] += len(block.content.text) * calls
            calls = 0 if type(entry) is e.Compaction else calls + (type(entry) is e.Reply)

    def _replay(self, history: History) -> None:
        config, calls = self._setup.config, (it for it in history.entries if type(it) is e.Reply)
        hour = any(it.call.profile.cache_seconds >= 3600 for it in calls)
        scale_for = scales(config, self._setup.tokenizers, "1h" if hour else "5m")
        replayer = Replayer(history, scale_for, config.context.budget)
        full, managed = replayer.full(), replayer.managed()
        if full.input_cost and managed.input_cost is not None:
            costs = {"full": full.input_cost, "managed": managed.input_cost}
            self._tare.update({**costs, "transcripts": 1})
            self._tare.update(calls=managed.using, missed=managed.missed)

    def _lines(self, report: Report) -> Iterator[str]:
        found, tare = sum(report.transcripts.values()), report.tare
        if not found:
            yield (
                "No transcript with a model's call was found in ~/.claude, ~/.codex or ~/.pi. If "
                "yours are elsewhere, set CLAUDE_CONFIG_DIR, CODEX_HOME or PI_CODING_AGENT_DIR."
            )
        else:
            agents = ", ".join(f"{name} {count:,}" for name, count in report.transcripts.items())
            yield from (f"{counted(found, 'transcript')} ({agents}), at API prices", "")
            yield from where_it_went(self._bill)
            yield from ("", "What was sent most, by its share of the logged text")
            yield from chart(dict([*report.kinds.items()][:_MOST_ROWS]), "{:.0%}".format)
        if tare.transcripts:
            which = "all" if tare.transcripts == found else "the latest"
            yield from ("", f"The input of {which} {tare.transcripts:,}, simulated")
            yield from chart(
                {"with the full history": tare.full, "with Tare": tare.managed}, dollars
            )
            yield (
                f"  That is {tare.managed / tare.full:.0%}. Of {counted(tare.calls, 'call')} that "
                f"used something earlier, {tare.missed:,} had to\n  recall it first, which is "
                "paid for here. The agent is taken to act as it did."
            )
            if self._room is not None and self._room <= 0 and tare.transcripts < found:
                yield "  `tare report --all` simulates every transcript."
        if report.skipped:
            yield from ("", f"Skipped {counted(len(report.skipped), 'file')}:")
            yield from (f"  {one_line(it, 300)}" for it in report.skipped[:_MOST_SKIPPED])
            if len(report.skipped) > _MOST_SKIPPED:
                yield "  `tare report --json` names them all."
