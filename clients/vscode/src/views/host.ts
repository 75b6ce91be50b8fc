/** What the views may ask of the extension. */

import { stat } from "node:fs/promises";
import * as vscode from "vscode";
import { VIEW_COMMANDS, VIEW_METHODS, type Host } from "../../shared/bridge";
import { merged } from "../../shared/draft";
import type { Approvals } from "../chat/approvals";
import type { Chat } from "../chat/chat";
import type { Drafts } from "../chat/drafts";
import type { Edits } from "../chat/edits";
import type { Sending } from "../chat/sending";
import type { ActiveEditor } from "../editor/activeFile";
import type { EditTabs } from "../editor/editTabs";
import type { Texts } from "../editor/texts";
import type { Typing } from "../editor/typing";
import type { ReviewDiffs } from "../review/diffs";
import type { Reviewing } from "../review/review";
import type { ChatView } from "./chatView";

interface Reached {
  active: ActiveEditor;
  approvals: Approvals;
  chat: Chat;
  diffs: ReviewDiffs;
  drafts: Drafts;
  edits: Edits;
  editTabs: EditTabs;
  reviewing: Reviewing;
  sending: Sending;
  texts: Texts;
  typing: Typing;
  view: ChatView;
}

export function createHost(parts: Reached): Host {
  return {
    ask(method, params) {
      if (!VIEW_METHODS.includes(method)) throw new Error(`A view may not send ${method}.`);
      return parts.chat.server.request(method, { ...params, ...parts.chat.session });
    },
    send: (message, sessionId) =>
      parts.sending.send(message, sessionId ? { server: parts.chat.server, sessionId } : undefined),
    async showText(id) {
      const edit = parts.edits.get(id);
      if (edit) await parts.editTabs.show(edit, vscode.ViewColumn.One, false);
    },
    acceptText: (id) => parts.sending.accept(id),
    dropText: (id) => parts.sending.drop(id),
    keptDraft: (sessionId) => parts.drafts.read(sessionId),
    keepDraft: (sessionId, draft) => parts.drafts.write(sessionId, draft),
    addToDraft: (sessionId, given, first) =>
      parts.drafts.write(sessionId, merged(parts.drafts.read(sessionId), given, first)),
    showChange: (path) => parts.diffs.show(path),
    chooseChange: (choice, path) => parts.diffs.choose(choice, path),
    closeReview: () => parts.reviewing.close(),
    noteTyping: () => parts.typing.note(),
    async run(command) {
      if (!VIEW_COMMANDS.includes(command)) throw new Error(`A view may not run ${command}.`);
      await vscode.commands.executeCommand(`tare.${command}`);
    },
    decide: (id, decision) => parts.approvals.decide(id, decision),
    keepReason: (id, reason) => parts.approvals.keepReason(id, reason),
    async openAsker(id) {
      const asked = parts.approvals.all.find(({ approval }) => approval.id === id);
      if (asked) await parts.chat.visit(asked.server, asked.approval.sessionId);
    },
    showEdit: (id) => parts.approvals.showEdit(id, vscode.ViewColumn.Active, false),
    openSession: (sessionId) => parts.chat.open(sessionId),
    openTrace: (sessionId, itemId) =>
      parts.chat.open(sessionId, [...parts.chat.callers, { ...parts.chat.session, itemId }]),
    async leaveTrace() {
      const { callers } = parts.chat;
      const caller = callers.at(-1);
      if (!caller) return;
      await parts.chat.open(caller.sessionId, callers.slice(0, -1));
      await parts.view.tell({ type: "reveal", id: caller.itemId });
    },
    async openBlock(blockId, whole) {
      const { chat, texts } = parts;
      const block = await chat.server.request("tare/context/block", { ...chat.session, blockId });
      await texts.show(`${blockId} ${block.label}`, (whole && block.whole) || block.text);
    },
    async openRequest(entryId) {
      const { chat, texts } = parts;
      const past = await chat.server.request("tare/context/request", { ...chat.session, entryId });
      await texts.show(
        `request ${entryId}${past.exact ? "" : " (differs from what was sent)"}.json`,
        past.body,
      );
    },
    isFile: (path) =>
      stat(parts.chat.server.locate(path).fsPath).then(
        (found) => found.isFile(),
        () => false,
      ),
    async openFile(path, line) {
      const at = Math.max((line ?? 1) - 1, 0);
      const selection = line === null ? undefined : new vscode.Range(at, 0, at, 0);
      await vscode.commands.executeCommand("vscode.open", parts.chat.server.locate(path), {
        selection,
      });
    },
    async copy(text) {
      await vscode.env.clipboard.writeText(text);
    },
    async insert(text) {
      const { editor } = parts.active;
      if (!editor) throw new Error("Open the file that this should go into.");
      await editor.edit((edit) => edit.replace(editor.selection, text));
      await vscode.window.showTextDocument(editor.document, editor.viewColumn);
    },
  };
}
