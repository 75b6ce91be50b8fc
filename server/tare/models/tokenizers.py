"""Token counters. Each counts bare text, with nothing added for the message around it."""

import functools
import importlib
import importlib.metadata
import importlib.util
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from math import inf
from pathlib import Path

from tare.models.counts import StoredCounts
from tare.models.vocabulary import Vocabulary
from tare.schema.ports import TokenCounter
from tare.schema.text import well_formed

O200K = "o200k_base"
# ctok's name for each Claude tokenizer, and how many of its tokens one of o200k_base makes.
_CLAUDE = {"claude-3": ("3.0", 1.25), "claude-4.7": ("4.7", 1.61), "claude-4.8": ("4.8", 1.61)}
# tiktoken overflows its stack on a long run of one character, and ctok's memory grows with a text.
_PIECE = 20_000
# A text of more pieces than any window holds is weighed from a few of them, evenly spaced.
_MOST_PIECES, _SAMPLES = 200, 40
# Loading a tokenizer takes about as long as counting this many characters.
_LOADING = 50_000
# Fewer are counted sooner than they are looked up on disk, and wait to be stored with others.
_FEW = 1000
_LONG = 200_000


class Tokenizers:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._vocabulary = Vocabulary(cache)
        self._counters: dict[tuple[str | None, str], TokenCounter] = {}

    def counter(self, tokenizer: str | None) -> TokenCounter:
        """The best counter at hand now. Ask each time: a better one may have arrived."""
        if tokenizer in _CLAUDE and _ctok_version():
            means = "ctok"
        else:
            means = O200K if self._vocabulary.at_hand() else "characters"
        key = tokenizer, means
        return self._counters.get(key) or self._counters.setdefault(key, self._make(*key))

    def _make(self, tokenizer: str | None, means: str) -> TokenCounter:
        version, factor = _CLAUDE.get(tokenizer or "", ("", 1.0))
        folder = self._cache / "weights"
        if tokenizer and means == "ctok":
            stored = StoredCounts(folder / f"{tokenizer}-ctok-{_ctok_version()}.sqlite")
            return _Counter(
                tokenizer, True, functools.partial(_count_claude, version), factor, stored
            )
        if means == "characters":
            return _Counter(
                means, False, lambda text: len(text.encode()) / 4 * factor, factor, None
            )

        def count(text: str) -> float:
            return len(self._vocabulary.encoding().encode_ordinary(text)) * factor

        name = O200K if factor == 1 else f"{O200K}-x{factor}"
        return _Counter(
            name, tokenizer == O200K, count, factor, StoredCounts(folder / f"{name}.sqlite")
        )


class _Counter:
    def __init__(
        self,
        name: str,
        exact: bool,
        count: Callable[[str], float],
        factor: float,
        stored: StoredCounts | None,
    ) -> None:
        self.name, self.exact = name, exact
        self._count_piece, self._stored = count, stored
        self._factor, self._loaded = factor, stored is None
        self._known: dict[int, int] = {}
        self._unsaved: dict[int, int] = {}
        self._counting = threading.Lock()

    def guess(self, text: str) -> int:
        return round(len(text) / 4 * self._factor)

    def count(self, text: str) -> int:
        if not text:
            return 0
        spans = list(_spans(text))
        sample = spans if len(spans) <= _MOST_PIECES else spans[:: len(spans) // _SAMPLES]
        tokens = sum(self._count_piece(well_formed(text[start:end])) for start, end in sample)
        self._loaded = True
        return max(1, round(tokens * len(text) / sum(end - start for start, end in sample)))

    def count_all(self, texts: Mapping[int, str], patience: float = inf) -> Mapping[int, int]:
        known, stored = self._known, self._stored

        def work() -> int:
            size = sum(len(text) + 1 for digest, text in texts.items() if digest not in known)
            return size and size + (0 if self._loaded else _LOADING)

        if stored and work() > _FEW:
            known.update(stored.load(digest for digest in texts if digest not in known))
        if not stored or work() <= patience:
            counted = {}
            # Two long counts of one session would each do all the work, at half the speed.
            turns = self._counting if work() > _LONG else nullcontext()
            for key, text in texts.items():
                with turns:
                    if key not in known:
                        known[key] = counted[key] = self.count(text)
            self._unsaved = self._unsaved | counted
        if stored and patience > _FEW and self._unsaved:
            unsaved, self._unsaved = self._unsaved, {}
            stored.save(unsaved)
        return known


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Pieces that end with a line where they can."""
    start = 0
    while len(text) - start > _PIECE:
        end = text.rfind("\n", start + _PIECE // 2, start + _PIECE) + 1 or start + _PIECE
        yield start, end
        start = end
    yield start, len(text)


@functools.cache
def _ctok_version() -> str | None:
    """None on Python 3.11, which ctok does not support."""
    return importlib.metadata.version("ctok") if importlib.util.find_spec("ctok") else None


_loading = threading.Lock()


def _count_claude(version: str, text: str) -> int:
    with _loading:  # The first count loads the vocabulary, which two threads would do twice.
        token_count, frame = _loaded_claude(version)
    return token_count(text, version) - frame


@functools.cache
def _loaded_claude(version: str) -> tuple[Callable[[str, str], int], int]:
    token_count = importlib.import_module("ctok").token_count
    return token_count, token_count("a", version) - 1
