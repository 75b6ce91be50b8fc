/** One live webview: its HTML, and the messages to and from it. */

import * as vscode from "vscode";
import type { FromView, Host, News, PageName, ToView } from "../../shared/bridge";
import { reason } from "../../shared/text";

export interface Stage {
  assets: vscode.Uri;
  host: Host;
  /** What a page that has just loaded must be told. */
  current(): News[];
}

function html(webview: vscode.Webview, assets: vscode.Uri, name: PageName): string {
  const asset = (file: string): string =>
    webview.asWebviewUri(vscode.Uri.joinPath(assets, file)).toString();
  const nonce = crypto.randomUUID();
  const policy = [
    "default-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    "img-src data:",
    "font-src data:",
    `style-src 'nonce-${nonce}'`,
    `script-src 'nonce-${nonce}'`,
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" nonce="${nonce}" href="${asset(`${name}.css`)}">
</head>
<body data-tare="${name}"><script nonce="${nonce}" src="${asset(`${name}.js`)}"></script></body>
</html>`;
}

export class Page {
  focused = false;
  private listening = false;
  private closed = false;
  private held: News[] = [];
  private readonly gained = new vscode.EventEmitter<void>();
  readonly onFocus = this.gained.event;

  constructor(
    private readonly webview: vscode.Webview,
    private readonly name: PageName,
    private readonly stage: Stage,
  ) {
    webview.options = {
      enableScripts: true,
      enableForms: true,
      localResourceRoots: [stage.assets],
    };
    webview.onDidReceiveMessage((message: FromView) => this.receive(message));
    webview.html = html(webview, stage.assets, name);
  }

  /** News of the state, which a page that is still loading gets whole when it is ready. */
  update(news: News): void {
    if (this.listening) this.post(news);
  }

  /** News that waits for the page. */
  tell(news: News): void {
    if (this.listening) this.post(news);
    else this.held.push(news);
  }

  /** News to save a loading page from asking. VS Code holds it for the page, but may drop it. */
  offer(news: News): void {
    if (!this.listening) this.post(news);
  }

  close(): void {
    this.closed = true;
    this.noteFocus(false);
  }

  private post(message: ToView): void {
    // A page may make a call before it says that it is ready for news.
    if (!this.closed) void this.webview.postMessage(message);
  }

  private noteFocus(focused: boolean): void {
    this.focused = focused;
    if (focused) this.gained.fire();
    void vscode.commands.executeCommand("setContext", `tare.${this.name}Focused`, focused);
  }

  private async receive(message: FromView): Promise<void> {
    if (message.type === "ready") {
      this.listening = true;
      for (const news of [...this.stage.current(), ...this.held.splice(0)]) this.post(news);
    } else if (message.type === "focused") {
      this.noteFocus(message.focused);
    } else {
      const { id, name, args } = message;
      try {
        const value = await (this.stage.host[name] as (...given: unknown[]) => unknown)(...args);
        this.post({ type: "return", id, value });
      } catch (error) {
        this.post({ type: "return", id, error: reason(error) });
      }
    }
  }
}
