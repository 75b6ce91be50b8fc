"""Keeps text from acting on the terminal.

Characters are replaced one by one, so a sequence that arrives in pieces is as harmless as a
whole one.
"""

import re

from tare.schema.text import last_redraws

# Controls, lone surrogates, and the marks that reorder what is shown.
_ACTIVE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def harmless(text: str) -> str:
    """With line breaks and tabs as its only controls."""
    return _ACTIVE.sub(lambda found: _named(found[0]), text.replace("\r\n", "\n"))


def as_output(text: str) -> str:
    """What a command printed, without its colours or the earlier states of a progress bar."""
    return harmless(last_redraws(_COLOUR.sub("", text)))


def spelt_out(text: str) -> str:
    """For what is to be approved: every invisible character is shown, not only active ones."""
    return "".join(char if char.isprintable() or char in "\n\t" else _named(char) for char in text)


def _named(char: str) -> str:
    # JSON holds no raw C0 control, and reads the other form as the same character.
    return chr(0x2400 + ord(char)) if char < " " else f"\\u{ord(char):04x}"
