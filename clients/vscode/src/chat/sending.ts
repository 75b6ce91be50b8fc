/** Sends what the user typed or clicked, and does what the answer says. */

import * as vscode from "vscode";
import { ErrorCodes, ResponseError } from "vscode-languageclient/node";
import type { Answer, Message } from "../../shared/bridge";
import { arrived, isCommand } from "../../shared/draft";
import type { Sent, Transcript } from "../../shared/protocol";
import { reason } from "../../shared/text";
import type { EditTabs } from "../editor/editTabs";
import type { Texts } from "../editor/texts";
import type { Typing } from "../editor/typing";
import type { ReviewDiffs } from "../review/diffs";
import type { Server } from "../server/server";
import type { ChatView } from "../views/chatView";
import { announceEndElsewhere } from "./attention";
import type { Chat } from "./chat";
import type { Edits } from "./edits";
import { login } from "./login";
import { pick } from "./menu";

const FILE_NAMES = { text: "Tare.txt", diff: "Changes.diff", json: "Request.json" };
const MOST_LINES_IN_VIEW = 12;

function fitsInView({ message, format }: Sent): boolean {
  return !message || (format === "text" && message.split("\n").length <= MOST_LINES_IN_VIEW);
}

function failure(error: unknown, shown: boolean): Answer {
  if (!(error instanceof ResponseError)) return { error: reason(error), unsent: true };
  const stored = (error.data as { stored?: boolean } | null | undefined)?.stored;
  const died = error.code === ErrorCodes.PendingResponseRejected;
  return {
    error: died ? "The server stopped before it answered." : error.message,
    unsent: !(died ? shown : stored),
  };
}

/** Where a message is sent from. Its answer belongs there, whatever is open by the time it comes. */
interface Origin {
  server: Server;
  sessionId: string;
}

interface Reached {
  chat: Chat;
  diffs: ReviewDiffs;
  edits: Edits;
  editTabs: EditTabs;
  texts: Texts;
  typing: Typing;
  view: ChatView;
}

export class Sending {
  /** The messages that wait for an answer. The server gives back only the text of a queued one. */
  private readonly unanswered = new Set<Message>();
  private readonly began = new vscode.EventEmitter<void>();
  /** Something is being sent, so that earlier answers are out of date. */
  readonly onSend = this.began.event;

  constructor(private readonly parts: Reached) {}

  /** `refocus`: a picker has taken the focus from the chat, and VS Code does not give it back. */
  async send(message: Message, from?: Origin, refocus = false): Promise<Answer> {
    const { chat, typing, view } = this.parts;
    const typed = typing.watch();
    const candidates = [message, ...[...this.unanswered].reverse()];
    let sent: Sent,
      before: Transcript | undefined,
      origin = from;
    this.began.fire();
    try {
      await chat.settled();
      before = chat.transcript;
      origin ??= { server: chat.server, ...chat.session };
      const asked = this.request(message, origin);
      if (isCommand(message.text)) chat.holdForCommand(asked);
      sent = await asked;
    } catch (error) {
      if (refocus && !typed()) await view.tell({ type: "focus" });
      const shown = arrived(message, before, chat.transcript);
      return { ...failure(error, shown), sessionId: origin?.sessionId };
    }
    if (sent.switchTo) view.update({ type: "leaving", text: message.text });
    const images = candidates.find(({ text }) => text.trim() === sent.draft?.trim())?.images ?? [];
    return this.act(sent, images, origin, typed, refocus).catch((error: unknown) => ({
      error: reason(error),
    }));
  }

  /** Send a slash command for a button or a key outside the views. */
  async command(text: string): Promise<void> {
    const typed = this.parts.typing.watch();
    await this.tell(await this.send({ text }), typed());
  }

  async accept(editId: string): Promise<void> {
    const { edits, editTabs, typing } = this.parts;
    const edit = edits.get(editId);
    if (!edit) return;
    const typed = typing.watch();
    // Closed first, since accepting may start a turn, which is answered only when it ends.
    await this.drop(editId);
    const origin = { server: this.parts.chat.server, sessionId: edit.sessionId };
    const answer = await this.send({ text: `${edit.submit}\n${edit.text}` }, origin);
    if (answer.unsent) await editTabs.show(edits.open(edit), vscode.ViewColumn.Active, typed());
    // A mere confirmation is not worth bringing the chat forward.
    if (answer.error || this.parts.view.visible) await this.tell(answer, true);
  }

  async drop(editId: string): Promise<void> {
    this.parts.edits.close(editId);
    await this.parts.editTabs.tidy();
  }

  private async tell(answer: Answer, preserveFocus: boolean): Promise<void> {
    if (answer.error || answer.message)
      await this.parts.view.tell({ type: "answer", answer }, preserveFocus);
  }

  private async request(message: Message, { server, sessionId }: Origin): Promise<Sent> {
    const { chat, view } = this.parts;
    const startsTurn = !chat.transcript?.status.running && !message.text.startsWith("/");
    const images = message.images?.map((address) => address.slice(address.indexOf(",") + 1));
    this.unanswered.add(message);
    try {
      return await server.request("tare/chat/send", { ...message, images, sessionId });
    } finally {
      this.unanswered.delete(message);
      // A session that the user has left sends no news, so only this answer tells of its end.
      if (startsTurn && sessionId !== chat.transcript?.sessionId)
        announceEndElsewhere(chat, view, server, sessionId);
    }
  }

  private async act(
    sent: Sent,
    images: string[],
    from: Origin,
    typed: () => boolean,
    refocus: boolean,
  ): Promise<Answer> {
    const { chat, edits, editTabs, view } = this.parts;
    if (sent.switchTo) {
      await chat.open(sent.switchTo);
      if (!typed()) await view.tell({ type: "focus" });
    }
    const sessionId = sent.switchTo ?? from.sessionId;
    const here = sessionId === chat.transcript?.sessionId;
    if (sent.draft !== null) {
      view.leave({ type: "draft", sessionId, draft: { text: sent.draft, images } });
      if (here && !typed()) await view.tell({ type: "focus" });
    }
    if (sent.clipboard !== null) await vscode.env.clipboard.writeText(sent.clipboard);
    if (sent.editable) {
      const edit = edits.open({ ...sent.editable, sessionId });
      const column = typed() && !view.focused ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
      if (here) await editTabs.show(edit, column, typed());
    }
    if (sent.reveal && here && !typed()) await view.tell({ type: "reveal", id: sent.reveal });

    const answer: Answer = { sessionId };
    if (!sent.view && fitsInView(sent)) answer.message = sent.message;
    if (typed() && (sent.view || sent.menu || !fitsInView(sent))) {
      const told = "Tare's answer came while you were typing.";
      if (!(await vscode.window.showInformationMessage(told, "Show"))) return answer;
    }
    const opensTab = sent.editable || sent.view === "review" || sent.view === "context";
    const picks = sent.menu !== null || sent.view === "login";
    const back = (refocus || (picks && view.focused)) && !opensTab && fitsInView(sent);
    const text = await this.present(sent, from.server);
    if (text) return this.send({ text }, { ...from, sessionId }, back);
    if (back && !typed()) await view.tell({ type: "focus" });
    return answer;
  }

  /** Open the view, text or menu of an answer. Gives what is to be sent next, if anything. */
  private async present(sent: Sent, server: Server): Promise<string | null | undefined> {
    const { diffs, texts, view } = this.parts;
    if (sent.view === "login") return (await login(server, sent.provider)) ? sent.then : null;
    if (sent.view === "review") {
      await view.reveal(true);
      await diffs.begin(sent.turn);
      return null;
    }
    if (sent.view === "context") void vscode.commands.executeCommand("tare.inspect");
    else if (!fitsInView(sent)) await texts.show(FILE_NAMES[sent.format], sent.message ?? "");
    return sent.menu && (await pick(sent.menu))?.send;
  }
}
