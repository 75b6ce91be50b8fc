/** Read-only documents: a block's text, a past request, the two sides of a proposed edit. */

import * as vscode from "vscode";

const SCHEME = "tare-text";

export class Texts implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private readonly registration = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) =>
        this.texts.get(uri.query) ?? "Open this again from Tare.",
    }),
    vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      for (const { input } of closed) {
        if (input instanceof vscode.TabInputText) this.forget(input.uri);
      }
    }),
  );

  /** The name's ending picks the language. `purpose` is for `when` clauses, as the folder. */
  add(name: string, text: string, purpose = "text"): vscode.Uri {
    const query = crypto.randomUUID();
    this.texts.set(query, text);
    const path = `/${purpose}/${name.replace(/[\\/]/g, "∕")}`;
    return vscode.Uri.from({ scheme: SCHEME, path, query });
  }

  forget(uri: vscode.Uri): void {
    if (uri.scheme === SCHEME) this.texts.delete(uri.query);
  }

  async show(name: string, text: string): Promise<void> {
    await vscode.window.showTextDocument(this.add(name, text), {
      viewColumn: vscode.ViewColumn.One,
    });
  }

  dispose(): void {
    this.registration.dispose();
  }
}
