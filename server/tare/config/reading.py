"""One config.toml, checked. Its errors give the line, and never a value: that might be a key."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from tare.config.checking import Misfit, Tables, checked
from tare.disk.saved import read_saved
from tare.schema.errors import TareError
from tare.schema.text import one_line


def read_config(path: Path) -> Tables:
    text = read_saved(path)
    try:
        tables = tomllib.loads(text)
        checked(tables)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        numbered = re.match(r"line (\d+)", place)
        line = int(numbered[1]) if numbered else text.rstrip().count("\n") + 1
        raise _broken(path, line, f"this is not valid TOML ({cause})") from None
    except Misfit as error:
        raise _broken(path, _line_of(error.keys, text), error.cause()) from None
    return tables


def _broken(path: Path, line: int, cause: str) -> TareError:
    return TareError(f"{path}, line {line}: {one_line(cause, 400)}. Fix or remove that line.")


def _line_of(keys: Sequence[str], text: str) -> int:
    """The parser keeps no positions, so rename each place that spells the key and see."""
    if not keys:
        return 1
    for match in re.finditer(re.escape(keys[-1]), text):
        try:
            table = tomllib.loads(f"{text[: match.end()]}_here{text[match.end() :]}")
            for key in (*keys[:-1], f"{keys[-1]}_here"):
                table = table[key]
        except (ValueError, LookupError, TypeError):
            continue
        return text.count("\n", 0, match.start()) + 1
    return _line_of(keys[:-1], text)
