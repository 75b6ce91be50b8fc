/** The file that the user is working in, also while one of Tare's own tabs has the focus. */

import * as vscode from "vscode";
import type { ActiveFile } from "../../shared/protocol";

export class ActiveEditor implements vscode.Disposable {
  editor: vscode.TextEditor | undefined;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;
  private readonly registration = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(() => this.follow()),
    vscode.window.onDidChangeVisibleTextEditors(() => this.follow()),
    vscode.window.onDidChangeTextEditorSelection(() => this.follow()),
  );

  constructor() {
    this.follow();
  }

  get file(): ActiveFile | null {
    if (!this.editor) return null;
    const { start, end, active, isEmpty } = this.editor.selection;
    // A selection of whole lines ends at the start of the next one.
    const last = end.character === 0 ? end.line : end.line + 1;
    return {
      path: this.editor.document.uri.fsPath,
      line: active.line + 1,
      selection: isEmpty ? null : [start.line + 1, last],
    };
  }

  dispose(): void {
    this.registration.dispose();
  }

  private follow(): void {
    const { activeTextEditor, visibleTextEditors } = vscode.window;
    this.editor = [activeTextEditor, this.editor, ...visibleTextEditors].find(
      (editor) => editor?.document.uri.scheme === "file" && visibleTextEditors.includes(editor),
    );
    this.changed.fire();
  }
}
