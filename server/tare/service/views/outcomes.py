"""A tool's result for the user: what came of it in a few words, without what the model is told."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from tare.context.blocks import LoggedBlock
from tare.policy.failures import LIKELY_FAILURE, SURE_FAILURE, ran
from tare.schema import endings
from tare.schema.entries import Outcome
from tare.schema.prompt import CallPiece
from tare.schema.text import counted, one_line
from tare.service.views.diffs import numbered
from tare.service.views.naming import Name, name_of
from tare.service.wire.transcript import CallState, Work

_WORK: dict[Work, str] = {
    "read": "read recall diagnostics",
    "search": "grep find glob ls",
    "edit": "edit write apply_patch multiedit",
    "run": "bash job shell exec_command write_stdin",
    "fetch": "fetch webfetch",
    "plan": "todo plan todowrite update_plan",
    "delegate": "delegate task agent",
}
_WORK_OF = {name: work for work, names in _WORK.items() for name in names.split()}
# By how each begins, which is quick to look for: the rest of it, and what the user gets.
_FOR_THE_MODEL = {
    "; recall id ": (r"\S+ offset \d+ …\]", " …]"),
    " Narrow the pattern": (r"[^\]\n]*\]", "]"),
    " Continue with offset ": (r"\d+\.\]", "]"),
    " Call ": (r"\S+ with a JSON object: \{.*\}\.$", ""),
    " Explore with read, grep and find, then propose your plan.": ("", ""),
    " (file state is current in your context": (r"[^)\n]*\)", ""),
    "<system-reminder>": (r"(?s:.*?)</system-reminder>", ""),
    "<tool_use_error>": (r"(?s:(.*?))</tool_use_error>", r"\1"),
}
_RUN_NOTE = re.compile(r"(?:^|\n)\[((?:Exit code|Timed out|Stopped:|Job \d+|This may be) .*)\]$")
_CUT_LINES = re.compile(r"(?m)^\[… (\d[\d,]{0,12}) (?:like )?lines? cut …\]$")
_TALLY = re.compile(r"\b([1-9]\d*) (failed|failing|errors?|passed|passing)\b")
# A line that does nothing but count. One that mentions a count, as a commit's subject may, is not.
_SUMMARY = re.compile(
    r"[\s=]*+(Tests?:?|test result: \w+\.|Found|FAILED \(|✖ \d+ problems? \(|Summary .* run:)?"
    r"\s*\d+ [a-z]+($|[,.;)]| \([\d.]+ ?m?s?\)| \|| in \d)"
)
_WHOLE_RUN = re.compile(r",| in \d")
_COUNT_LAST = re.compile(r"(?:\b(failures|errors)=|^[#ℹ] (fail|pass) )(\d+)")
_TALLIED_AS = {
    **dict.fromkeys(("fail", "failing", "failures"), "failed"),
    **dict.fromkeys(("pass", "passing"), "passed"),
    "errors": "error",
}
# Lines that look like a failure and tell nothing of its cause.
_FRAME = re.compile(
    r"Traceback \(|===|make|FAIL(\t|$)|\s*Test (Suites:|Files )|error: test failed|npm (ERR!|error)"
    r"|\S+ (warning|note): "
)
# The cause stands in the line after one of these.
_HEADING = re.compile(r"\s*(--- FAIL|● )|.* panicked at .*:$|error\[")
_CODEX_HEAD = re.compile(
    r"((Chunk ID|Exit code): .*\n)?Wall time: .*\n((Process|Original|Total) .*\n)*Output:\n?"
)
_CLAUDE_DENIED = "The user doesn't want to proceed with this tool use."
_EXCERPT_LINES = 5
_TITLE_CHARACTERS = 80


class Told(NamedTuple):
    status: CallState
    title: str
    text: str
    excerpt: str = ""


def work_of(call: LoggedBlock) -> Work:
    return _WORK_OF.get(call.tool.lower(), "other")


def title_of(call: LoggedBlock, folder: str) -> str:
    """What was asked for, with paths relative to the folder."""
    work, name = work_of(call), name_of(call, folder)
    if work == "plan":
        return "plan" if call.tool == "plan" else "checklist"
    subject = name.label.removeprefix(call.tool).strip()
    if work == "run" and call.tool != "job" and subject:
        return one_line(subject, _TITLE_CHARACTERS)
    tool = call.tool.removeprefix("mcp__").replace("__", ": ").replace("apply_patch", "edit")
    subject = name.path if name.path and work in ("read", "edit") else subject
    return Name(one_line(f"{tool} {subject}", 1000), name.path).within(_TITLE_CHARACTERS)


def told(result: LoggedBlock, folder: str) -> Told:
    assert result.call
    assert result.outcome
    call, outcome = result.call, result.outcome
    title, work, text = title_of(call, folder), work_of(call), outcome.text
    if outcome.is_error and outcome.exit_code is None and (ended := _ended(text, title)):
        return ended._replace(text=_plan(call) or ended.text)
    # A file's own lines are never touched.
    text = _without_codex_frame(text) if outcome.file else for_the_user(text)
    if work == "run" and (ran(result) or not outcome.is_error):
        text, note = without_note(text.removeprefix(f"Exit code {outcome.exit_code}\n"))
        if "\nProcess running with session ID" in outcome.text[:100]:
            return Told("done", f"{title}: in the background", text)
        if ran(result) and (outcome.exit_code is not None or note or not outcome.is_error):
            return _command(title, text, note, outcome)
    if outcome.is_error:
        return Told("failed", f"{title}: failed", text, excerpt_of(text.replace(f"{folder}/", "")))
    if outcome.file:
        text = file_lines(text)
        last = outcome.file.end or outcome.file.start + text.count("\n")
        span = f"lines {outcome.file.start:,}–{last:,}" if last > outcome.file.start else "1 line"
        return Told("done", f"{title}, {span if text else 'empty'}", text)
    if outcome.diff:
        kinds = Counter(line.kind for line in numbered(outcome.diff))
        return Told("done", f"{title}, +{kinds['added']:,} −{kinds['removed']:,}", "")
    if plan := _plan(call):
        return Told("done", "plan: accepted", plan)
    if work == "plan" and (steps := re.findall(r"(?m)^- \[(.)\]", text)):
        return Told("done", f"{title}: {steps.count('x')} of {len(steps)} done", text)
    return Told("done", f"{title}: {_found(text)}" if work == "search" else title, text)


def asked(arguments: str) -> str:
    """A call's JSON as it would be typed: a command alone, or else a field to a line."""
    try:
        fields = dict(json.loads(arguments))
    except (ValueError, TypeError):  # Cut, or malformed.
        return arguments
    if isinstance(command := fields.get("command") or fields.get("cmd"), str) and len(fields) == 1:
        return command
    return "\n".join(
        f"{name}: {it if isinstance(it, str) else json.dumps(it, ensure_ascii=False)}"
        for name, it in fields.items()
    )


def _without_codex_frame(text: str) -> str:
    if text.startswith('{"output":'):
        with suppress(ValueError, KeyError, TypeError):
            if "exit_code" in (framed := json.loads(text))["metadata"]:
                return str(framed["output"])
    return text[head.end() :] if (head := _CODEX_HEAD.match(text)) else text


def for_the_user(text: str) -> str:
    text = _without_codex_frame(text)
    for start, (rest, plain) in _FOR_THE_MODEL.items():
        if start in text:
            text = re.sub(re.escape(start) + rest, plain, text)
    return text


def file_lines(read: str) -> str:
    """Without the notes after them. A line with no number, as in pi, may begin with `[` too."""
    read = _without_codex_frame(read)
    if re.match(r" *\d+[\t→]|\[The file is empty|<system-reminder>", read):
        read = f"\n{read}".partition("\n[")[0].partition("\n<system-reminder>")[0]
    return re.sub(r"\n\n\[[^\n]*Use offset=[^\n]*\]$", "", read).strip("\n")


def without_note(output: str) -> tuple[str, str]:
    """What a command printed, and what Tare added for the model."""
    last = output.rfind("\n[")
    note = _RUN_NOTE.match(output, max(last, 0))
    printed = output[: note.start()] if note else output
    return "" if printed == "(no output)" else printed, note[1] if note else ""


def excerpt_of(text: str) -> str:
    """The first and the last lines that tell of a failure; with none, how the text ends."""
    lines = [line[:400].rstrip() for line in text.split("\n") if line.strip()]
    chosen = lines if len(lines) <= _EXCERPT_LINES else _telling(lines, SURE_FAILURE)
    chosen = chosen or _telling(lines, LIKELY_FAILURE) or lines[-_EXCERPT_LINES:]
    if len(chosen) > _EXCERPT_LINES:
        chosen[2:-2] = ["…"]
    return "\n".join(chosen)


def _telling(lines: list[str], failure: re.Pattern[str]) -> list[str]:
    found = (
        lines[at : at + 1 + bool(_HEADING.match(line))]
        for at, line in enumerate(lines)
        if failure.search(line) and not (_FRAME.match(line) or _SUMMARY.match(line))
    )
    return [*dict.fromkeys(line for some in found for line in some)]


def _ended(text: str, title: str) -> Told | None:
    if text.startswith(_CLAUDE_DENIED):
        said = text.partition("the user said:")[2].strip()
        text = endings.DENIED + f" Reason: {said}" * bool(said)
    for lead in (endings.DENIED, endings.PLAN_DENIED):
        if text.startswith(lead):
            rest = text.removeprefix(lead).strip()
            own = rest.startswith("Reason: ") or (
                lead != endings.DENIED and rest != endings.ASK_WHAT
            )
            reason = rest.removeprefix("Reason: ") * own
            return Told(
                "refused", f"{title}: you said no", f"You denied this. {reason}".strip(), reason
            )
    if text in (endings.NOT_STARTED, endings.CUT_SHORT):
        return Told("stopped", f"{title}: not run", "")
    if text == endings.NO_RESULT:
        return Told("stopped", f"{title}: interrupted", "")
    if text.endswith(endings.STOPPED):
        return Told("stopped", f"{title}: stopped", text.removesuffix(endings.STOPPED).rstrip())
    return None


def _plan(call: LoggedBlock) -> str:
    piece = call.content.piece
    assert isinstance(piece, CallPiece)
    return str(piece.input.get("plan", "")) if call.tool == "plan" else ""


def _command(title: str, printed: str, note: str, outcome: Outcome) -> Told:
    code, tally = outcome.exit_code, _tally(printed)
    if job := re.match(r"Job (\d+) (is running|was stopped)", note):
        verdict = f"job {job[1]}, in the background" if job[2] == "is running" else "stopped"
    elif note.startswith(("Timed out", "Stopped:")):
        verdict = re.split(r" and was stopped|\. ", note.lower())[0].rstrip(".")
    elif (outcome.is_error and "passed" in tally) or not tally:
        lines = counted(_lines_in(printed), "line") if printed.strip() else "no output"
        verdict = f"exit code {code}" if code else "failed" if outcome.is_error else lines
    else:
        verdict = tally
    if "the doing of the sandbox" in note:
        verdict += ", perhaps because of the sandbox"
    failed = outcome.is_error or verdict.endswith(("failed", "error", "errors"))
    status: CallState = "failed" if outcome.is_error else "done"
    return Told(status, f"{title}: {verdict}", printed, excerpt_of(printed) if failed else "")


def _lines_in(printed: str) -> int:
    cuts = _CUT_LINES.findall(printed) if "[… " in printed else ()
    return printed.rstrip().count("\n") + 1 + sum(int(it.replace(",", "")) - 1 for it in cuts)


def _tally(printed: str) -> str:
    """From the last line that counts tests, and those that share the count with it."""
    tail = printed[-4000:]
    if not ("fail" in tail or "pass" in tail or "error" in tail):
        return ""
    lines = (
        _COUNT_LAST.sub(lambda it: f"{it[3]} {_TALLIED_AS[it[1] or it[2]]}", line)
        for line in tail.split("\n")
        if "fail" in line or "pass" in line or "error" in line
    )
    if not (tallies := [it for it in lines if _SUMMARY.match(it) and _TALLY.search(it)]):
        return ""
    lead, alike, total = re.split(r"[:\d]", tallies[-1])[0], tallies[-1:], Counter[str]()
    if lead.strip("= "):  # A line for each suite.
        alike = [it for it in tallies if it.startswith(lead)]
    elif not _WHOLE_RUN.search(tallies[-1]):  # A line for each outcome.
        alike = [it for it in tallies if not _WHOLE_RUN.search(it)]
    for number, word in _TALLY.findall("\n".join(alike)):
        total[_TALLIED_AS.get(word, word)] += int(number)
    faults = [f"{total['failed']:,} failed"] * bool(total["failed"])
    faults += [counted(total["error"], "error")] * bool(total["error"])
    suite_failed = re.search(r"Test (Suites:|Files) +\d+ failed", tail)
    return ", ".join(faults) or ("" if suite_failed else f"{total['passed']:,} passed")


def _found(text: str) -> str:
    if re.match(r"No (matches|files)", text):
        return "nothing found"
    rows = [it for it in text.split("\n") if not re.match(r"$|--$|\[|Found \d+ files?$", it)]
    hits = sum(bool(re.match(r"([^:]+:)?\d+:", row)) for row in rows)
    more = "over " * bool(re.search(r"(?m)^\[(Stopped at|And) ", text))
    return (
        f"{more}{hits:,} match{'es' * (hits != 1)}" if hits else more + counted(len(rows), "file")
    )
