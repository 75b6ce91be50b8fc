/** The chat, in the side bar. */

import * as vscode from "vscode";
import type { News } from "../../shared/bridge";
import { Page, type Stage } from "./page";

export const CHAT_VIEW = "tare.chat";

export class ChatView implements vscode.WebviewViewProvider {
  private shown: { view: vscode.WebviewView; page: Page } | undefined;
  private held: News[] = [];
  private waiting = 0;
  private readonly seen = new vscode.EventEmitter<void>();
  /** It came into view, or took the focus. */
  readonly onSeen = this.seen.event;

  constructor(private readonly stage: Stage) {}

  get visible(): boolean {
    return this.shown?.view.visible ?? false;
  }

  get focused(): boolean {
    return this.shown?.page.focused ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const page = new Page(view.webview, "chat", this.stage);
    this.shown = { view, page };
    for (const news of this.held.splice(0)) page.tell(news);
    this.showWaiting(this.waiting);
    this.seen.fire();
    page.onFocus(() => this.seen.fire());
    view.onDidChangeVisibility(() => {
      if (view.visible) this.seen.fire();
    });
    view.onDidDispose(() => {
      page.close();
      this.shown = undefined;
    });
  }

  update(news: News): void {
    this.shown?.page.update(news);
  }

  async reveal(preserveFocus: boolean): Promise<void> {
    // To focus a webview, VS Code first takes the focus out of it, and drops the keys in between.
    if (this.visible && (preserveFocus || this.focused)) return;
    await vscode.commands.executeCommand(`${CHAT_VIEW}.focus`, { preserveFocus });
  }

  /** Bring the view forward, and tell it. */
  async tell(news: News, preserveFocus = false): Promise<void> {
    await this.reveal(preserveFocus);
    this.leave(news);
  }

  /** Tell it now, or when it is next opened. */
  leave(news: News): void {
    if (this.shown) this.shown.page.tell(news);
    else this.held.push(news);
  }

  showWaiting(value: number): void {
    this.waiting = value;
    if (this.shown)
      this.shown.view.badge = { value, tooltip: value ? "Waiting for your approval" : "" };
  }
}
