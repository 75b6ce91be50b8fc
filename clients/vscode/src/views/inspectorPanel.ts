/** The context inspector, as an editor tab. */

import * as vscode from "vscode";
import type { News } from "../../shared/bridge";
import type { Calls, Inspection } from "../../shared/protocol";
import { Page, type Stage } from "./page";

export const INSPECTOR_PANEL = "tare.inspector";

export class InspectorPanel implements vscode.WebviewPanelSerializer {
  private shown: { panel: vscode.WebviewPanel; page: Page } | undefined;

  private readonly toggled = new vscode.EventEmitter<void>();
  /** It came into view, or went out of it. */
  readonly onToggle = this.toggled.event;

  constructor(private readonly stage: Stage) {}

  get visible(): boolean {
    return this.shown?.panel.visible ?? false;
  }

  show(): void {
    if (this.shown) {
      // Focusing it again would drop keys, as in the chat.
      if (!(this.visible && this.shown.page.focused)) this.shown.panel.reveal();
    } else {
      const options = { retainContextWhenHidden: true };
      this.adopt(
        vscode.window.createWebviewPanel(
          INSPECTOR_PANEL,
          "Context",
          vscode.ViewColumn.Active,
          options,
        ),
      );
    }
    this.shown?.page.tell({ type: "focus" });
  }

  deserializeWebviewPanel(panel: vscode.WebviewPanel): Promise<void> {
    if (this.shown) panel.dispose();
    else this.adopt(panel);
    return Promise.resolve();
  }

  /** A hidden inspector asks for nothing, and catches up when it is shown. */
  update(news: News): void {
    if (this.visible || news.type === "scene") this.shown?.page.update(news);
  }

  /** The server works while VS Code builds the page, which then asks only for what has changed. */
  private async prepare(page: Page): Promise<void> {
    const { host } = this.stage;
    for (const news of this.stage.current()) if (news.type === "scene") page.offer(news);
    try {
      const [inspection, { calls }] = await Promise.all([
        host.ask("tare/context/inspect", {}) as Promise<Inspection>,
        host.ask("tare/context/calls", {}) as Promise<Calls>,
      ]);
      page.offer({ type: "inspected", inspection, calls });
    } catch {
      // The page asks for itself, and shows the failure.
    }
  }

  private adopt(panel: vscode.WebviewPanel): void {
    const { assets } = this.stage;
    const page = new Page(panel.webview, "inspector", this.stage);
    this.shown = { panel, page };
    void this.prepare(page);
    panel.iconPath = vscode.Uri.joinPath(assets, "..", "..", "media", "tare.svg");
    panel.onDidChangeViewState(() => {
      for (const news of this.stage.current()) this.update(news);
      this.toggled.fire();
    });
    panel.onDidDispose(() => {
      page.close();
      this.shown = undefined;
      this.toggled.fire();
    });
    this.toggled.fire();
  }
}
