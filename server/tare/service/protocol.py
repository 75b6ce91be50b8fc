"""Every method that Tare adds to LSP. The server, its docs and the clients' types follow this."""

from typing import Literal

from msgspec import Struct

from tare.schema.base import Json
from tare.schema.ports import Approval, Verdict
from tare.service.wire import chat, context, review, sessions, setup, transcript
from tare.service.wire.base import Empty, SessionRef


class Method(Struct, frozen=True):
    name: str
    params: type[Json]
    result: type[Json] | None
    """None for a notification."""
    doc: str
    use_case: str = ""
    """`module.function` in this package, `async (app, params)`; imported when first called."""
    sender: Literal["client", "server"] = "client"


# fmt: off
METHODS = (
    Method("tare/session/new", sessions.NewSession, SessionRef,
           "Start a session.", "sessions.new"),
    Method("tare/session/open", SessionRef, transcript.Transcript,
           "Get the transcript, and its changes from now on.", "sessions.open_session"),
    Method("tare/session/close", SessionRef, Empty,
           "Stop getting its changes. A running turn goes on.", "sessions.close"),
    Method("tare/session/list", Empty, sessions.Sessions,
           "The workspace's sessions.", "sessions.list_sessions"),
    Method("tare/session/rename", sessions.Rename, Empty,
           "Give a session a title.", "sessions.rename"),
    Method("tare/session/delete", SessionRef, Empty,
           "Delete a session for good.", "sessions.delete"),
    Method("tare/session/search", sessions.Search, sessions.Hits,
           "Search every session, excluded and compacted entries included.", "sessions.search"),
    Method("tare/session/tree", SessionRef, sessions.Tree,
           "Every entry, on every branch.", "sessions.tree"),
    Method("tare/session/import", sessions.Import, sessions.Imported,
           "Make a session of another agent's transcript.", "importing.import_file"),
    Method("tare/chat/send", chat.Send, chat.Sent,
           "Answers when the turn ends. Cancelling the request stops the turn.", "chat.send"),
    Method("tare/chat/cancel", SessionRef, Empty,
           "Stop the running turn.", "chat.cancel"),
    Method("tare/chat/complete", chat.Complete, chat.Completions,
           "Complete a slash command, its argument or an `@path`.", "completion.complete"),
    Method("tare/context/inspect", context.Inspect, context.Inspection,
           "Everything in the next request.", "inspecting.inspect"),
    Method("tare/context/exclude", context.Blocks, context.Inspection,
           "Stop sending these blocks.", "selection.exclude"),
    Method("tare/context/include", context.Blocks, context.Inspection,
           "Send excluded or pruned blocks again.", "selection.include"),
    Method("tare/context/compact", context.Compact, context.Inspection,
           "Replace older history by a summary and a ledger.", "compacting.compact"),
    Method("tare/context/forecast", context.Change, context.Forecast,
           "What a change would free, save and cost.", "forecasts.forecast"),
    Method("tare/context/block", context.BlockRef, context.BlockText,
           "A block's exact text.", "inspecting.block_text"),
    Method("tare/context/request", context.CallRef, context.PastRequest,
           "The exact request of a past call.", "calls.past_request"),
    Method("tare/context/calls", SessionRef, context.Calls,
           "The size and cost of each call, for a chart.", "calls.list_calls"),
    Method("tare/context/files", SessionRef, context.Files,
           "The files that the next request shows.", "inspecting.files_in_context"),
    Method("tare/review/list", review.ReviewRef, review.Review,
           "The files that a turn or the session changed.", "reviewing.list_files"),
    Method("tare/review/file", review.ChangedFileRef, review.FileReview,
           "One of them: both sides, and its hunks.", "reviewing.show_file"),
    Method("tare/review/keep", review.Reviewed, review.Review,
           "Mark changes as looked at. No file changes.", "reviewing.keep"),
    Method("tare/review/undo", review.Reviewed, review.Review,
           "Take changes back, and tell the model. `/undo` puts them back.", "reviewing.undo"),
    Method("tare/providers", Empty, setup.Providers,
           "The providers, and which have a key.", "login.providers"),
    Method("tare/login", setup.Login, Empty,
           "Check a key and store it for every client.", "login.login"),
    Method("tare/file/weight", setup.FileRef, setup.FileWeight,
           "What the hover says of a file, for a status bar."),
    Method("tare/document/open", SessionRef, transcript.Document,
           "Like `tare/session/open`, but as Markdown; asking again gives it afresh."),
    Method("tare/transcript/changed", transcript.TranscriptChanged, None,
           "An open session's items or status changed, in any process.", sender="server"),
    Method("tare/transcript/appended", transcript.TextAppended, None,
           "A live item grew.", sender="server"),
    Method("tare/session/listChanged", Empty, None,
           "Since `tare/session/list`, a session was made, renamed or deleted.", sender="server"),
    Method("tare/document/changed", transcript.DocumentChanged, None,
           "The same news, for an open document.", sender="server"),
    Method("tare/approval/request", Approval, Verdict,
           "Ask the user, also outside a turn. An error stops the turn.", sender="server"),
    Method("tare/approval/withdrawn", chat.Withdrawn, None,
           "The turn was stopped while an approval waited.", sender="server"),
    Method("tare/editor/save", setup.FileRef, Empty,
           "Save a buffer that Tare has just edited.", sender="server"),
    Method("tare/editor/diagnostics", setup.DiagnosticsWanted, setup.Diagnostics,
           "What the editor's other language servers report.", sender="server"),
)
# fmt: on
