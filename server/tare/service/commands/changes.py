"""Commands on what the agent has changed in the files."""

import shlex
from urllib.parse import unquote

from msgspec.structs import replace

from tare.schema.errors import TareError
from tare.service import reviewing, rewinding
from tare.service.commands.command import Typed, command
from tare.service.views import review as views
from tare.service.wire.chat import Sent
from tare.service.wire.review import ChangedFileRef, Reviewed
from tare.workspace.hunks import HUNK_ID


@command("diff", "", "Show what this session changed in the files")
async def diff(typed: Typed) -> Sent:
    changes = await rewinding.diff(typed.agent)
    return Sent(message=changes, format="diff") if changes else Sent(message="No file has changed.")


@command("changes", "[show|keep|undo PATH]", "Review the changed files, and keep or undo each")
async def changes(typed: Typed) -> Sent:
    verb, chosen = await _parsed(typed)
    app, message = typed.app, None
    if verb in ("keep", "undo"):
        act = reviewing.keep if verb == "keep" else reviewing.undo
        message = (await act(app, chosen)).message or None
    if chosen.path and (verb == "show" or chosen.hunk):
        wanted = ChangedFileRef(session_id=chosen.session_id, turn=chosen.turn, path=chosen.path)
        shown = await reviewing.show_file(app, wanted)
        menu = views.file_menu(chosen, shown)
        if verb != "show":
            return Sent(message=message, menu=menu)
        names = f"--- a/{chosen.path}\n+++ b/{chosen.path}\n"
        return Sent(
            message=names + "".join(it.diff for it in shown.hunks), format="diff", menu=menu
        )
    review = await reviewing.list_files(app, chosen)
    if not review.files:
        if chosen.turn is None and await rewinding.diff(typed.agent):
            return Sent(message="No change can be reviewed here. /diff lists what else changed.")
        return Sent(message=f"{review.title}.")
    if verb:
        more = any(it.state == "open" for it in review.files)
        return Sent(message=message or review.title, menu=views.list_menu(review) if more else None)
    return Sent(view="review", turn=chosen.turn, menu=views.list_menu(review))


async def _parsed(typed: Typed) -> tuple[str, Reviewed]:
    """`[TURN] [VERB [PATH [HUNK] [--anyway]]]`. A menu writes a path as in a URL."""
    try:
        words = shlex.split(typed.line)
    except ValueError:
        raise typed.misused() from None
    anyway = words[-1:] == ["--anyway"] and bool(words.pop())
    turn = int(words.pop(0)) if words and words[0].isdecimal() else None
    if words[2:] and not HUNK_ID.fullmatch(words[-1]):  # A name with spaces, typed as it is?
        everything = Reviewed(session_id=typed.session.id, turn=turn)
        listed = await reviewing.list_files(typed.app, everything)
        if " ".join(words[1:]) in {it.path for it in listed.files}:
            words[1:] = [" ".join(words[1:])]
    verb, path, hunk = [*words, "", "", ""][:3]
    if verb not in ("", "show", "keep", "undo") or words[3:] or (verb == "show" and not path):
        raise typed.misused()
    if anyway and not path:
        raise TareError("--anyway is for one file at a time: /changes undo PATH --anyway.")
    review = Reviewed(session_id=typed.session.id, turn=turn, hunk=hunk or None, anyway=anyway)
    bare = path.removeprefix("@").removeprefix("./").removeprefix(f"{typed.app.bench.root}/")
    if len(readings := dict.fromkeys([unquote(path), path, unquote(bare), bare])) > 1:
        names = {it.path for it in (await reviewing.list_files(typed.app, review)).files}
        path = next((it for it in readings if it in names), bare)
    return verb, replace(review, path=path or None)
