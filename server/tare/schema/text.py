"""The few ways in which Tare cuts and words text, so that every layer does it alike."""

import hashlib
import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither UTF-8 nor any provider accepts."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def file_digest(text: str) -> str:
    """Name a version of a file's text, whatever its BOM and line ends."""
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return hashlib.sha256(plain.encode(errors="surrogatepass")).hexdigest()[:16]


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them: form feeds and U+2028 do not end one."""
    return re.split(r"\r\n|\r|\n", text)


def last_redraws(output: str) -> str:
    """Of each line, what follows its last carriage return: a progress bar's latest state."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))


def one_line(text: str, limit: int = 80) -> str:
    """A label: white space folded, control characters gone, cut with an ellipsis."""
    folded = " ".join(text[: limit * 8].split())
    if not folded.isprintable():
        folded = "".join(char if char.isprintable() else "\ufffd" for char in folded)
    return folded if len(folded) <= limit else folded[: limit - 1] + "…"


def head_and_tail(text: str, limit: int, hint: str = "") -> str:
    """Keep about `limit` characters from both ends, and say how much lay between."""
    if len(text) <= limit:
        return text
    half = limit // 2
    note = f"[… {len(text) - 2 * half:,} characters cut{'; ' + hint if hint else ''} …]"
    return f"{text[:half]}\n{note}\n{text[len(text) - half :]}"


def dollars(amount: float) -> str:
    return f"${amount:,.3f}"


def short_count(tokens: int) -> str:
    """950, 4.2k, 18k, 1.2M."""
    if tokens < 1000:
        return str(tokens)
    if tokens < 9950:
        return f"{tokens / 1000:.1f}k"
    if tokens < 999_500:
        return f"{tokens / 1000:.0f}k"
    return f"{tokens / 1_000_000:.1f}M"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
