/** The context inspector, as an editor tab. */

import * as vscode from "vscode";
import type { News } from "../../shared/bridge";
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

  private adopt(panel: vscode.WebviewPanel): void {
    const { assets } = this.stage;
    const page = new Page(panel.webview, "inspector", this.stage);
    this.shown = { panel, page };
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
