/** Transcripts as Markdown documents, kept current by the server's line edits. */

import * as vscode from "vscode";
import type { DocumentChanged } from "../../shared/protocol";
import type { Server } from "../server/server";

export const TRANSCRIPT_SCHEME = "tare";

interface Open {
  server: Server;
  sessionId: string;
  lines: string[];
}

export class Documents implements vscode.Disposable {
  private readonly open = new Map<string, Open>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly registration = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(TRANSCRIPT_SCHEME, this),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.open.delete(uri.toString())),
  );

  provideTextDocumentContent(uri: vscode.Uri): string {
    return (
      this.open.get(uri.toString())?.lines.join("\n") ??
      "Open the session, then its transcript, from Tare."
    );
  }

  serverOf(uri: vscode.Uri): Server | undefined {
    return this.open.get(uri.toString())?.server;
  }

  shows(sessionId: string): boolean {
    return [...this.open.values()].some((open) => open.sessionId === sessionId);
  }

  async show(server: Server, sessionId: string): Promise<void> {
    await vscode.window.showTextDocument(await this.load(server, sessionId), { preview: false });
  }

  /** Ask a server that has started again for the documents that it had open. */
  async reload(server: Server): Promise<void> {
    const own = [...this.open.values()].filter((open) => open.server === server);
    await Promise.allSettled(own.map(({ sessionId }) => this.load(server, sessionId)));
  }

  change({ uri, edits }: DocumentChanged): void {
    const parsed = vscode.Uri.parse(uri);
    const open = this.open.get(parsed.toString());
    if (!open) return;
    for (const { start, end, lines } of edits) {
      open.lines = open.lines.slice(0, start).concat(lines, open.lines.slice(end));
    }
    this.changed.fire(parsed);
  }

  dispose(): void {
    this.registration.dispose();
  }

  private async load(server: Server, sessionId: string): Promise<vscode.Uri> {
    const document = await server.request("tare/document/open", { sessionId });
    const uri = vscode.Uri.parse(document.uri);
    this.open.set(uri.toString(), { server, sessionId, lines: document.lines });
    this.changed.fire(uri);
    return uri;
  }
}
