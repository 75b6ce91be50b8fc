/** What the agent asks of the editor: to save a buffer, and what other extensions report. */

import * as vscode from "vscode";
import type {
  Diagnostic,
  Diagnostics,
  DiagnosticsWanted,
  Empty,
  FileRef,
} from "../../shared/protocol";

const SEVERITIES = ["error", "warning", "info", "hint"] as const;
/** No language server says when it is done: wait for a first report, then for a quiet spell. */
const [FIRST_REPORT_MS, QUIET_MS, LONGEST_MS] = [1200, 350, 4000];

export async function save({ uri }: FileRef): Promise<Empty> {
  const wanted = vscode.Uri.parse(uri);
  const document = await vscode.workspace.openTextDocument(wanted);
  // Auto Save may have got there first, in which case `save` answers false.
  if (!(await document.save()) && document.isDirty)
    throw new Error(`VS Code did not save ${wanted.fsPath}.`);
  return {};
}

function settled(uri: vscode.Uri): Promise<void> {
  return new Promise((resolve) => {
    const longest = setTimeout(finish, LONGEST_MS);
    let quiet = setTimeout(finish, FIRST_REPORT_MS);
    const listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      if (!uris.some((changed) => changed.toString() === uri.toString())) return;
      clearTimeout(quiet);
      quiet = setTimeout(finish, QUIET_MS);
    });
    function finish(): void {
      clearTimeout(longest);
      clearTimeout(quiet);
      listener.dispose();
      resolve();
    }
  });
}

function described(uri: vscode.Uri, found: vscode.Diagnostic[]): Diagnostic[] {
  return found.map(({ range, severity, message, source }) => ({
    path: uri.fsPath,
    line: range.start.line + 1,
    severity: SEVERITIES[severity],
    message,
    source,
  }));
}

export async function diagnostics(wanted: DiagnosticsWanted): Promise<Diagnostics> {
  if (wanted.uri === null) {
    const files = vscode.languages.getDiagnostics().filter(([uri]) => uri.scheme === "file");
    return { diagnostics: files.flatMap(([uri, found]) => described(uri, found)) };
  }
  const uri = vscode.Uri.parse(wanted.uri);
  await settled(uri);
  return { diagnostics: described(uri, vscode.languages.getDiagnostics(uri)) };
}
