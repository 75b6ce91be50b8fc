/** Sends what the user typed or clicked, and does what the answer says. */

import * as vscode from "vscode";
import { ErrorCodes, ResponseError } from "vscode-languageclient/node";
import type { Answer, Message } from "../../shared/bridge";
import type { Sent } from "../../shared/protocol";
import { reason } from "../../shared/text";
import type { Texts } from "../editor/texts";
import type { ChatView } from "../views/chatView";
import { announceEndElsewhere } from "./attention";
import type { Chat } from "./chat";
import { pick } from "./menu";

const VIEWS = { context: "tare.inspect", login: "tare.login" };

const FILE_NAMES = { text: "Tare.txt", diff: "Changes.diff", json: "Request.json" };
const MOST_LINES_IN_VIEW = 12;

function fitsInView({ message, format }: Sent): boolean {
  return !message || (format === "text" && message.split("\n").length <= MOST_LINES_IN_VIEW);
}

function failure(error: unknown): Answer {
  if (!(error instanceof ResponseError)) return { error: reason(error), unsent: true };
  const stored = (error.data as { stored?: boolean } | null | undefined)?.stored;
  const died = error.code === ErrorCodes.PendingResponseRejected;
  return {
    error: died ? "The server stopped before it answered." : error.message,
    unsent: !stored,
  };
}

export class Sending {
  constructor(
    private readonly chat: Chat,
    private readonly view: ChatView,
    private readonly texts: Texts,
  ) {}

  async send(message: Message): Promise<Answer> {
    let sent: Sent;
    try {
      await this.chat.started();
      sent = await this.request(message);
    } catch (error) {
      return failure(error);
    }
    return this.act(sent).catch((error: unknown) => ({ error: reason(error) }));
  }

  /** Send a slash command for a button or a key outside the views. */
  async command(text: string): Promise<void> {
    const answer = await this.send({ text });
    if (answer.error || answer.message || answer.editable)
      await this.view.tell({ type: "answer", answer });
  }

  private async request(message: Message): Promise<Sent> {
    const { server, session, transcript } = this.chat;
    const startsTurn = !transcript?.status.running && !message.text.startsWith("/");
    try {
      return await server.request("tare/chat/send", { ...message, ...session });
    } finally {
      // A session that the user has left sends no news, so only this answer tells of its end.
      if (startsTurn && session.sessionId !== this.chat.transcript?.sessionId)
        announceEndElsewhere(this.chat, this.view, server, session.sessionId);
    }
  }

  private async act(sent: Sent): Promise<Answer> {
    const answer: Answer = { editable: sent.editable };
    if (sent.switchTo) {
      await this.chat.open(sent.switchTo);
      await this.view.tell({ type: "focus" });
    }
    if (sent.reveal) await this.view.tell({ type: "reveal", id: sent.reveal });
    if (sent.draft) await this.view.tell({ type: "draft", text: sent.draft, append: false });
    if (sent.view) void vscode.commands.executeCommand(VIEWS[sent.view]);
    else if (fitsInView(sent)) answer.message = sent.message;
    else await this.texts.show(FILE_NAMES[sent.format], sent.message ?? "");
    const picked = sent.menu && (await pick(sent.menu));
    return picked ? this.send({ text: picked.send }) : answer;
  }
}
