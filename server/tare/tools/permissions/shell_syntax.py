"""Reads a command line with a real parser, and says when it cannot account for all of it."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

if TYPE_CHECKING:
    from tree_sitter import Node

_PIECE = re.compile(
    r"""(?P<bare>[^\s'"\\$`;&|<>(){}#\x00-\x1f])"""
    r"""|\\(?P<escaped>[!-~ ])"""
    r"""|'(?P<single>[^']*)'"""
    r"""|"(?P<double>(?:[^"\\$`]|\\[^\n]|\$(?="))*+)\""""
)
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|(?:[12&]?>>?|<) */dev/null")
_SEQUENCES = frozenset({"program", "list", "pipeline", "redirected_statement"})
_JOINERS = frozenset({"&&", "||", ";", "|", "comment"})
_WORDS = frozenset({"word", "number", "string", "raw_string", "concatenation", "command_name"})
_MAX_LENGTH = 100_000
_MAX_DEPTH = 100
_MAX_WRAPPING = 12
_SHELL = re.compile(r"(ba|z|da|k)?sh")
_WRAPPERS = frozenset(
    {"sudo", "doas", "env", "timeout", "time", "nice", "ionice", "nohup", "setsid", "stdbuf"}
    | {"command", "builtin", "exec", "xargs", "parallel", "watch", "flock", "busybox"}
    | {"uv", "poetry", "npx", "pnpm", "yarn", "bundle"}
)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::[?-][^}]*)?\})")
_HERE = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)|`pwd`")


class Word(Struct, frozen=True):
    text: str
    """Quotes removed."""
    pattern: str | None = None
    """For a word that the shell expands to file names: the same in `glob`'s notation."""


def simple_commands(command: str) -> list[list[Word]] | None:
    """The words of each command in a chain or pipeline of plain commands.

    None if the line holds anything else: a substitution, a variable, a redirection to a file,
    an assignment, a loop, a background job, or text that the parser skipped.
    """
    source = command.encode()
    if len(source) > _MAX_LENGTH or (top := _parse(source)).has_error:
        return None
    commands: list[list[Word]] = []
    leaves: list[Node] = []
    pending = [top]
    while pending:
        node = pending.pop()
        if node.type in _SEQUENCES:
            pending.extend(reversed(node.children))
            continue
        leaves.append(node)
        if node.type == "command":
            if not (words := _words(node, source)):
                return None
            commands.append(words)
        elif node.type not in _JOINERS and not _harmless(node):
            return None
    return commands if commands and _covers(leaves, source) else None


def every_command(line: str, folder: Path) -> Iterator[tuple[Path, list[Word]]]:
    """Each command however deep, less its wrappers, with the folder that it would run in.

    This is a best reading of any line, and so only ever a reason to ask. A variable stands for all
    that the line gives it. Such values, and the targets of redirections, come as the arguments
    of a command named `>`. A command named `;` ends each pipeline.
    """
    return _Reading(folder, folder, {"HOME": ["~"]}).commands(_parse(line.encode()), 0)


def without_braces(text: str) -> Iterator[str]:
    """`a{b,c}` gives ab and ac."""
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", text):
        for part in braces[1].split(","):
            yield from without_braces(text[: braces.start()] + part + text[braces.end() :])
    else:
        yield text


class _Reading(Struct):
    folder: Path
    last_folder: Path
    variables: dict[str, list[str]]
    piped: bool = False

    def commands(self, node: "Node", depth: int) -> Iterator[tuple[Path, list[Word]]]:
        if depth > _MAX_DEPTH:
            return
        given = node.children_by_field_name("value")
        if node.type in ("variable_assignment", "for_statement") and node.named_children:
            self.variables[_text(node.named_children[0])] = self._texts(given)
        inner = replace(self) if node.type == "subshell" else self
        if node.type in ("pipeline", "command_substitution"):
            inner = replace(self, piped=True)
        pending = node.named_children[::-1]
        while pending:
            if (child := pending.pop()).type == "list":  # A long chain is a deep tree.
                pending += child.named_children[::-1]
            else:
                yield from inner.commands(child, depth + 1)
        stray = [child for child in node.children if node.is_error and child.type in _WORDS]
        if targets := given + stray + node.children_by_field_name("destination"):
            yield self.folder, [Word(">"), *self._words(targets)]
        parts = node.children_by_field_name("name") + node.children_by_field_name("argument")
        if node.type == "command" and (words := self._words(parts)):
            yield from self._run(words, depth)
            self._follow_cd([word.text for word in words], node)
        if node.type in ("command", "pipeline") and not self.piped:
            yield self.folder, [Word(";")]

    def _run(self, words: list[Word], depth: int) -> Iterator[tuple[Path, list[Word]]]:
        yield self.folder, words
        names = [Path(word.text).name for word in words]
        texts = [word.text for word in words]
        if names[0] == "eval" or _SHELL.fullmatch(names[0]):
            flagged = [text for flag, text in pairwise(texts) if re.fullmatch(r"-\w*c\w*", flag)]
            script = " ".join(texts[1:] if names[0] == "eval" else flagged[:1])
            yield from replace(self).commands(_parse(script.encode()), depth + 10)
        elif names[0] in _WRAPPERS:
            # Each has flags of its own, so any later word may be the program.
            for start in range(1, min(len(words), _MAX_WRAPPING)):
                if names[start] in _WRAPPERS:
                    yield self.folder, words[start:]
                elif names[start].isalpha():
                    yield from self._run(words[start:], depth)

    def _follow_cd(self, words: list[str], node: "Node") -> None:
        if words[0] not in ("cd", "pushd", "popd"):
            return
        name = os.path.expanduser(words[-1] if words[1:] else "~")  # noqa: PTH111
        back = name == "-" or words[0] == "popd"
        entered = self.last_folder if back else Path(os.path.normpath(self.folder / name))
        after = node.next_sibling or (node.parent and node.parent.next_sibling)
        # After an unchecked cd to a folder that is not there, the rest runs where it was.
        if os.path.isdir(entered) or "$" in name or (after and after.type in ("&&", "||")):  # noqa: PTH112
            self.folder, self.last_folder = entered, self.folder

    def _words(self, nodes: list["Node"]) -> list[Word]:
        texts = self._texts(nodes)
        return [_word(text) or Word(text.replace('"', "")) for text in texts]

    def _texts(self, nodes: list["Node"]) -> list[str]:
        texts = []
        for text in map(_text, nodes):
            if not text.startswith("'"):
                text = _HERE.sub(lambda _: ".", text)
            found = None if text.startswith("'") else _VARIABLE.search(text)
            if found and (values := self.variables.get(found[1] or found[2])) is not None:
                head, tail = text[: found.start()], text[found.end() :]
                quote = '"' * (head.count('"') % 2)
                texts += [head + quote + value + quote + tail for value in values]
            else:
                texts += [text] if text[:1] in "'\"" else islice(without_braces(text), 100)
        return [text.removeprefix('""') for text in texts]


def _parse(source: bytes) -> "Node":
    import tree_sitter
    import tree_sitter_bash

    language = tree_sitter.Language(tree_sitter_bash.language())
    return tree_sitter.Parser(language).parse(source).root_node


def _covers(leaves: list["Node"], source: bytes) -> bool:
    """Whether all that the parser passed over is white space to bash too."""
    end, parted = 0, True
    for leaf in leaves:
        gap = source[end : leaf.start_byte]
        if gap.strip(b" \t\n") or (leaf.type == "command" and not parted and b"\n" not in gap):
            return False
        # Straight after a word, bash takes a # or a digit as more of that word.
        if not gap and not parted and re.match(r"[#\d]", _text(leaf)):
            return False
        end, parted = leaf.end_byte, leaf.type in _JOINERS
    return not source[end:].strip(b" \t\n")


def _words(command: "Node", source: bytes) -> list[Word] | None:
    # The parser joins lines in places where bash does not, so only spaces may part words.
    for left, right in pairwise(command.children):
        if not re.fullmatch(rb"[ \t]+(\\\n[ \t]*)*", source[left.end_byte : right.start_byte]):
            return None
    words = []
    for child in command.children:
        if child.type not in _WORDS or not (word := _word(_text(child))):
            return None
        words.append(word)
    return words


def _word(source: str) -> Word | None:
    if re.match(r"~[^/]", source):
        return None
    text, pattern, wild, position = [], [], False, 0
    while position < len(source):
        if not (piece := _PIECE.match(source, position)):
            return None
        value = piece[piece.lastgroup or 0]
        if piece.lastgroup == "double":
            value = re.sub(r'\\([\\"$`])', r"\1", value)
        bare = piece.lastgroup == "bare"
        wild |= bare and value in "*?["
        text.append(value)
        pattern.append(value if bare else glob.escape(value))
        position = piece.end()
    return Word("".join(text), "".join(pattern) if wild else None)


def _harmless(node: "Node") -> bool:
    return node.type == "file_redirect" and bool(_HARMLESS_REDIRECT.fullmatch(_text(node)))


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
