/** Sends what the user typed or clicked, and does what the answer says. */

import * as vscode from "vscode";
import { ErrorCodes, ResponseError } from "vscode-languageclient/node";
import type { Answer, Message } from "../../shared/bridge";
import type { Menu, MenuItem, Sent } from "../../shared/protocol";
import { reason, withoutIcons } from "../../shared/text";
import type { Texts } from "../editor/texts";
import type { ChatView } from "../views/chatView";
import type { Chat } from "./chat";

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

function pick(menu: Menu): Promise<MenuItem | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { item: MenuItem }>();
  const marked = menu.items.some((item) => item.current);
  picker.placeholder = menu.title;
  picker.matchOnDescription = true;
  picker.items = menu.items.map((item) => ({
    item,
    label: withoutIcons(item.label),
    description: withoutIcons(item.detail),
    iconPath: marked ? new vscode.ThemeIcon(item.current ? "check" : "blank") : undefined,
  }));
  if (marked) picker.activeItems = picker.items.filter(({ item }) => item.current).slice(0, 1);
  return new Promise((resolve) => {
    picker.onDidAccept(() => {
      resolve(picker.selectedItems[0]?.item);
      picker.hide();
    });
    picker.onDidHide(() => {
      resolve(undefined);
      picker.dispose();
    });
    picker.show();
  });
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
      sent = await this.chat.server.request("tare/chat/send", { ...message, ...this.chat.session });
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
