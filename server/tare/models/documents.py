"""Weighs a file as it is typed in, counting again only the parts that changed."""

import functools
import zlib
from collections.abc import Callable, Iterator

from tare.schema.ports import TokenCounter

# A chunk ends where a line's own hash says so, so that an edit moves no other chunk's edges.
_ONE_LINE_IN = 24
_SHORTEST, _LONGEST = 500, 4000
# A file that is larger than this is counted whole, rather than held in memory as chunks.
_LARGEST = 4_000_000


def count_document(counter: TokenCounter, text: str) -> int:
    """Within about 0.5% of `counter.count(text)`."""
    return counter.count(text) if len(text) > _LARGEST else _count_whole(counter.count, text)


@functools.lru_cache(maxsize=8)
def _count_whole(count: Callable[[str], int], text: str) -> int:
    *chunks, last = _chunks(text)
    return sum(_count_inner(count, chunk) for chunk in chunks) + count(last)


@functools.lru_cache(maxsize=8192)
def _count_inner(count: Callable[[str], int], chunk: str) -> int:
    # A line break at the very end of a text is free in some tokenizers, so a word follows it.
    return count(chunk + "a") - 1


def _chunks(text: str) -> Iterator[str]:
    """Runs of whole lines. Each but the first starts with a line that is not blank."""
    start = end = 0
    for line in text.split("\n"):
        size = end - start
        if size >= _SHORTEST and line.strip():
            chosen = zlib.crc32(line.encode(errors="surrogatepass")) % _ONE_LINE_IN == 0
            if chosen or size >= _LONGEST:
                yield text[start:end]
                start = end
        end += len(line) + 1
    yield text[start:]
