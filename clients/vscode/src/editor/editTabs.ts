/** A summary or a brief as an editor tab. Each key is stored at once, saved or not. */

import * as vscode from "vscode";
import type { Edit, Edits } from "../chat/edits";
import { allTabs } from "./tabs";

/** package.json gives editors with this scheme their Accept and Drop buttons. */
const SCHEME = "tare-edit";
const ABOUT = "about";
/** Two columns beside the chat would leave a few words to a line. */
const TWO_ROWS = { orientation: 1, groups: [{}, {}] };

/** As Markdown, which VS Code wraps. The query is the id of the edit. */
function address({ id, title }: Edit, about = false): vscode.Uri {
  const name = about ? "What it changes" : title.replace(/:.*|[\\/]/g, "");
  return vscode.Uri.from({
    scheme: SCHEME,
    path: `/${name}.md`,
    query: id,
    fragment: about ? ABOUT : "",
  });
}

export function editId(uri: vscode.Uri | undefined): string | undefined {
  return uri?.scheme === SCHEME ? uri.query : undefined;
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}

export class EditTabs implements vscode.FileSystemProvider, vscode.CodeLensProvider {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  readonly readDirectory = (): [] => [];
  readonly createDirectory = (): void => undefined;
  readonly delete = refuse;
  readonly rename = refuse;

  private sessionId: string | undefined;
  private busy: Promise<unknown> = Promise.resolve();

  constructor(private readonly edits: Edits) {}

  register(): vscode.Disposable {
    for (const document of vscode.workspace.textDocuments) void this.catchUp(document);
    return vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(SCHEME, this, { isCaseSensitive: true }),
      vscode.languages.registerCodeLensProvider({ scheme: SCHEME }, this),
      vscode.workspace.onDidOpenTextDocument((document) => this.catchUp(document)),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length && this.editIn(document.uri))
          this.edits.type(document.uri.query, document.getText());
      }),
    );
  }

  show(edit: Edit, viewColumn: vscode.ViewColumn, preserveFocus: boolean): Promise<void> {
    return this.inTurn(async () => {
      if (this.edits.get(edit.id)) await this.open(edit, viewColumn, preserveFocus);
    });
  }

  /** An edit is put away with its session, and comes back with it. */
  async follow(sessionId: string | undefined): Promise<void> {
    if (!sessionId || sessionId === this.sessionId) return;
    this.sessionId = sessionId;
    await this.tidy();
    const edit = this.edits.of(this.sessionId);
    if (edit) await this.show(edit, vscode.ViewColumn.One, true);
  }

  /** Close the tabs of edits that have ended, or are another session's. */
  tidy(): Promise<void> {
    return this.inTurn(() => this.closeUnwanted());
  }

  provideCodeLenses({ uri }: vscode.TextDocument): vscode.CodeLens[] {
    const edit = this.editIn(uri);
    if (!edit) return [];
    return [
      { title: "$(check) Accept", command: "tare.acceptText", arguments: [uri] },
      { title: "$(trash) Drop", command: "tare.dropText", arguments: [uri] },
      { title: edit.title, command: "" },
    ].map((command) => new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), command));
  }

  watch(): vscode.Disposable {
    return vscode.Disposable.from();
  }

  /** The time never changes, so that VS Code sees no conflict with what is stored as it is typed. */
  stat(uri: vscode.Uri): vscode.FileStat {
    return {
      type: uri.path === "/" ? vscode.FileType.Directory : vscode.FileType.File,
      ctime: 0,
      mtime: 0,
      size: this.readFile(uri).length,
      permissions: uri.fragment === ABOUT ? vscode.FilePermission.Readonly : undefined,
    };
  }

  readFile(uri: vscode.Uri): Uint8Array {
    const edit = this.edits.get(uri.query);
    return Buffer.from((uri.fragment === ABOUT ? edit?.about : edit?.text) ?? "");
  }

  writeFile(uri: vscode.Uri, content: Uint8Array): void {
    if (this.editIn(uri)) this.edits.type(uri.query, Buffer.from(content).toString());
  }

  /** A tab that is still opening would otherwise outlast the closing of its edit. */
  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.busy.then(work);
    this.busy = done.catch(() => undefined);
    return done;
  }

  private async open(
    edit: Edit,
    viewColumn: vscode.ViewColumn,
    preserveFocus: boolean,
  ): Promise<void> {
    const { Two, Three } = vscode.ViewColumn;
    const options = { viewColumn, preserveFocus, preview: false };
    const editor = await vscode.window.showTextDocument(address(edit), options);
    if (!edit.about) return;
    if (vscode.window.tabGroups.all.length === 1)
      await vscode.commands.executeCommand("vscode.setEditorLayout", TWO_ROWS);
    await vscode.window.showTextDocument(address(edit, true), {
      viewColumn: editor.viewColumn === Two ? Three : Two,
      preserveFocus: true,
    });
  }

  private async closeUnwanted(): Promise<void> {
    const unwanted = (uri: vscode.Uri): boolean =>
      uri.scheme === SCHEME && this.edits.get(uri.query)?.sessionId !== this.sessionId;
    // Saved first, or VS Code would ask.
    for (const document of vscode.workspace.textDocuments)
      if (document.isDirty && unwanted(document.uri)) await document.save();
    const tabs = allTabs().filter(
      ({ input }) => input instanceof vscode.TabInputText && unwanted(input.uri),
    );
    if (tabs.length) await vscode.window.tabGroups.close(tabs, true).then(undefined, () => false);
  }

  private editIn(uri: vscode.Uri): Edit | undefined {
    return uri.scheme === SCHEME && uri.fragment !== ABOUT ? this.edits.get(uri.query) : undefined;
  }

  /** After a reload VS Code restores its own backup, which lacks the last second of typing. */
  private async catchUp(document: vscode.TextDocument): Promise<void> {
    const edit = this.editIn(document.uri);
    if (!edit || edit.text === document.getText()) return;
    const change = new vscode.WorkspaceEdit();
    change.replace(document.uri, new vscode.Range(0, 0, document.lineCount, 0), edit.text);
    await vscode.workspace.applyEdit(change);
  }
}
