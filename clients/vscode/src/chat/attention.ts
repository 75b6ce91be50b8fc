/** Calls the user back when an approval waits or a turn ends while the chat is out of view. */

import * as vscode from "vscode";
import type { Approval } from "../../shared/protocol";
import { withoutLinks } from "../../shared/text";
import type { ChatView } from "../views/chatView";
import type { Chat } from "./chat";

async function notify(view: ChatView, text: string): Promise<void> {
  if (view.visible && vscode.window.state.focused) return;
  if (!vscode.workspace.getConfiguration("tare").get<boolean>("notifications", true)) return;
  if (await vscode.window.showInformationMessage(withoutLinks(text), "Show")) {
    await view.tell({ type: "focus" });
  }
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
