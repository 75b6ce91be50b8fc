"""Keeping known secrets out of text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import takewhile
from operator import eq

MASK = "[redacted]"
KEY_MASK = "[redacted key]"
"""In a session's files, where only provider keys are masked."""

_SHORTEST_SECRET = _ANCHOR = 6
_SHORTEST_KEY = 8
LONG_KEY = 16
"""No text holds a key of this length by chance."""
_MANY = 400
# A program may print only part of a secret, as pytest and `cut` do. Such a part is masked if it is
# this long and looks random, which a token's public prefix and a passphrase's words do not.
_SHORTEST_PART = 11
_RANDOM = re.compile(r"(?:.*?(?:[a-zA-Z]\d|\d[a-zA-Z]|[a-z][A-Z](?![a-z]{2}))){2}")
_WITHIN_A_WORD = re.compile(r"(?<=[A-Za-z])(?<!\\[a-z])(?<![\d\[]m)(?<!%\w\w)")
_STAND_IN = re.compile(
    r"(?:(?:x++|sk|api|key|token|secret|pass(?:word)?|my|your|the|a|an|any(?:thing)?|some|here|goes"
    r"|no|not|none|null|nil|undefined|empty|need(?:ed)?|required|(?:un)?used|ignored?|whatever"
    r"|dummy|fake|mock|placeholder|example|sample|test(?:ing)?|todo|change|replace|me|this|it"
    r"|default|local(?:host)?|dev(?:elopment)?|production|true|false|(?:en|dis)abled|redacted"
    r"|lm|studio|o?llama|cpp|vllm|litellm|open|ai|postgres(?:ql)?|mysql|redis|mongo|minio|admin"
    r"|root|user|guest|bearer|string)[\W_]*+){1,8}",
    re.IGNORECASE,
)


def is_placeholder(value: str) -> bool:
    """Such as `x`, `lm-studio` or `changeme`. Masking it would garble text and protect nothing."""
    return len(value) < _SHORTEST_SECRET or bool(_STAND_IN.fullmatch(value))


def real_keys(keys: Iterable[str]) -> frozenset[str]:
    """A local server takes any key, so people give it a word or a number."""
    return frozenset(
        key
        for key in keys
        if len(key) >= (LONG_KEY if key.isalpha() or key.isdigit() else _SHORTEST_KEY)
        and not is_placeholder(key)
    )


def redact(text: str, secrets: Iterable[str], mask: str = MASK) -> str:
    """What is stored keeps all but whole keys, since it may be signed."""
    return _masked(text, _prepared(frozenset(secrets)).spans(text, parts=mask == MASK), mask)


def redact_shortened(text: str, secrets: Iterable[str]) -> str:
    """For a label, which may have been cut off in the midst of a secret."""
    *cut, rest = redact(text, known := frozenset(secrets)).split("…")
    return "…".join([*(it[: _prepared(known).open_end(it)] for it in cut), rest])


class StreamRedactor:
    """Redacts text that arrives in pieces, which may split a secret."""

    def __init__(self, secrets: Callable[[], frozenset[str]]) -> None:
        self._secrets = secrets
        self._held = ""

    def feed(self, piece: str, final: bool = False) -> str:
        """What is safe to pass on now. An ending that could begin a secret is held back."""
        text, secrets = self._held + piece, _prepared(self._secrets())
        spans = secrets.spans(text)
        cut = len(text) if final else secrets.open_end(text)
        cut = next((start for start, end in spans if start < cut < end), cut)
        self._held = text[cut:]
        return _masked(text[:cut], [span for span in spans if span[1] <= cut], MASK)


class _Secrets:
    def __init__(self, secrets: frozenset[str]) -> None:
        self._sorted = sorted(secret for secret in secrets if not is_placeholder(secret))
        self._longest = max(map(len, self._sorted), default=0)
        self._by_anchor: dict[str, list[tuple[str, int]]] = {}
        """Six characters of a secret, and where in it they stand. Any long part holds one."""
        for secret in self._sorted:
            divisible = len(secret) >= LONG_KEY and _RANDOM.match(secret)
            for at in range(0, len(secret) - _ANCHOR + 1 if divisible else 1, _ANCHOR):
                self._by_anchor.setdefault(secret[at : at + _ANCHOR], []).append((secret, at))

    def spans(self, text: str, parts: bool = True) -> list[tuple[int, int]]:
        """Where they stand, in order. Those that overlap are one span."""
        anchors: Iterable[str] = self._by_anchor
        if len(self._by_anchor) > _MANY:  # Then one slow pass beats a quick one for each.
            anchors = self._by_anchor.keys() & (text[n : n + _ANCHOR] for n in range(len(text)))
        found = []
        for anchor in anchors:
            hit = -1
            while (hit := text.find(anchor, hit + 1)) >= 0:
                for secret, at in self._by_anchor[anchor]:
                    if span := _match(text, hit - at, secret, at, parts):
                        found.append(span)
        spans: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def open_end(self, text: str) -> int:
        """Where the longest ending starts that more text could make a secret."""
        for start in range(max(len(text) - self._longest, 0), len(text)):
            after = bisect_right(self._sorted, ending := text[start:])
            if after < len(self._sorted) and self._sorted[after].startswith(ending):
                return start
        return len(text)


_prepared = lru_cache(maxsize=16)(_Secrets)


def _match(text: str, start: int, secret: str, at: int, parts: bool) -> tuple[int, int] | None:
    """The secret would begin at `start`, and is known to match from its character `at`."""
    end = start + len(secret)
    if start >= 0 and text.startswith(secret, start):
        # A password that is a word is no secret as a part of a name.
        weak = secret.isalpha() and len(secret) < LONG_KEY
        inside = weak and (_WITHIN_A_WORD.match(text, start) or text[end : end + 1].isalpha())
        return None if inside else (start, end)
    if not parts or len(secret) < LONG_KEY:
        return None
    hit = start + at
    left = _shared(text[max(start, 0) : hit][::-1], secret[:at][::-1])
    right = _shared(text[hit:end], secret[at:])
    part = text[hit - left : hit + right]
    return (
        (hit - left, hit + right) if len(part) >= _SHORTEST_PART and _RANDOM.match(part) else None
    )


def _shared(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _masked(text: str, spans: list[tuple[int, int]], mask: str) -> str:
    ends = [0, *(end for _, end in spans)]
    starts = [*(start for start, _ in spans), len(text)]
    return mask.join(text[end:start] for end, start in zip(ends, starts, strict=True))
