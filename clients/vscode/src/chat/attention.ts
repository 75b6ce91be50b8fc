/** Calls the user back when an approval waits or a turn ends while the chat is out of view. */

import * as vscode from "vscode";
import type { Approval } from "../../shared/protocol";
import { reason, withoutLinks } from "../../shared/text";
import type { Server } from "../server/server";
import type { ChatView } from "../views/chatView";
import type { Chat } from "./chat";

/** True if the user asks to be shown. */
async function offer(text: string): Promise<boolean> {
  if (!vscode.workspace.getConfiguration("tare").get<boolean>("notifications", true)) return false;
  return Boolean(await vscode.window.showInformationMessage(withoutLinks(text), "Show"));
}

async function notify(view: ChatView, text: string): Promise<void> {
  if (view.visible && vscode.window.state.focused) return;
  if (await offer(text)) await view.tell({ type: "focus" });
}

export function announceEndElsewhere(
  chat: Chat,
  view: ChatView,
  server: Server,
  sessionId: string,
): void {
  offer("Tare's turn has ended in another session.")
    .then(async (wanted) => {
      if (!wanted) return;
      if (server !== chat.server) await chat.attach(server);
      await chat.open(sessionId);
      await view.tell({ type: "focus" });
    })
    .catch((error: unknown) => vscode.window.showErrorMessage(withoutLinks(reason(error))));
}

export function announceApproval(view: ChatView, approval: Approval): void {
  void notify(view, `Tare is waiting for you: ${approval.title}`);
}

export function announceEnds(chat: Chat, view: ChatView): vscode.Disposable {
  let running = false;
  return chat.onNews((news) => {
    const status = chat.transcript?.status;
    if (news.type === "changed" && running && status?.running === false) {
      void notify(view, `Tare's turn has ended: ${status.title}`);
    }
    running = status?.running ?? false;
  });
}
