/** The files of a review in VS Code's diff editor: as they would be without the changes, and now. */

import { lstat } from "node:fs/promises";
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Choice } from "../../shared/bridge";
import { coalesced } from "../../shared/coalesced";
import type { ChangedFileRef, FileReview, Hunk } from "../../shared/protocol";
import type { Chat } from "../chat/chat";
import { allTabs, showDiff } from "../editor/tabs";
import type { Reviewing } from "./review";
import { Strips } from "./strips";

/** package.json gives diffs whose left side has this scheme their Keep and Undo buttons. */
const SCHEME = "tare-review";
/** The right side where the editor cannot show the file itself: it is gone, a link, or not text. */
const STAND_IN = "now";

interface Shown {
  tab: vscode.Tab;
  sides: vscode.TabInputTextDiff;
  ref: ChangedFileRef;
}

function shownIn(tab: vscode.Tab | undefined): Shown[] {
  const sides = tab?.input;
  if (!tab || !(sides instanceof vscode.TabInputTextDiff) || sides.original.scheme !== SCHEME)
    return [];
  return [{ tab, sides, ref: JSON.parse(sides.original.query) as ChangedFileRef }];
}

/** The review's diff that is in view, in the active group if that has one. */
function inView(): Shown | undefined {
  const { activeTabGroup, all } = vscode.window.tabGroups;
  return [activeTabGroup, ...all].flatMap(({ activeTab }) => shownIn(activeTab))[0];
}

/** The diff whose title holds a button that was pressed; `uri` is its right side. */
function pressedIn(uri: vscode.Uri | undefined): Shown | undefined {
  const all = allTabs().flatMap(shownIn);
  return all.find(({ sides }) => sides.modified.toString() === uri?.toString()) ?? inView();
}

function startOf({ line }: Hunk): vscode.Selection {
  const start = new vscode.Position(Math.max(0, line - 1), 0);
  return new vscode.Selection(start, start);
}

function editorOf(uri: vscode.Uri): vscode.TextEditor | undefined {
  return vscode.window.visibleTextEditors.find(
    ({ document }) => document.uri.toString() === uri.toString(),
  );
}

export class ReviewDiffs implements vscode.Disposable {
  private readonly strips = new Strips();
  private readonly outdated = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.outdated.event;
  private readonly moved = new vscode.EventEmitter<void>();
  /** Another file came into view. */
  readonly onMoved = this.moved.event;
  private readonly registration: vscode.Disposable;
  private path: string | null = null;
  /** The file whose sides VS Code has last been told to read anew. */
  private fresh: { query: string; file: FileReview } | undefined;

  constructor(
    private readonly chat: Chat,
    private readonly reviewing: Reviewing,
  ) {
    this.registration = vscode.Disposable.from(
      this.strips,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      reviewing.onChange(this.update),
      vscode.window.tabGroups.onDidChangeTabs(() => this.follow()),
      vscode.window.tabGroups.onDidChangeTabGroups(() => this.follow()),
    );
  }

  /** The path of the file in view. */
  get current(): string | null {
    return this.path;
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const { before, after, file } =
      this.fresh?.query === uri.query
        ? this.fresh.file
        : await this.fetch(JSON.parse(uri.query) as ChangedFileRef);
    const text = uri.fragment === STAND_IN ? after : before;
    return text ?? `There are no lines to compare.\n${file.detail}`;
  }

  /** Open a review, and its first file that waits for a choice. */
  async begin(turn: number | null): Promise<void> {
    await this.reviewing.open(turn);
    await this.advance();
  }

  async show(path: string): Promise<void> {
    const { list } = this.reviewing;
    if (!list) return;
    const ref = { sessionId: list.sessionId, turn: list.turn, path };
    const file = await this.fetch(ref);
    const sides = await this.sidesOf(ref, file);
    const first = file.hunks.find(({ state }) => state === "open");
    // VS Code keeps the text of a closed document for a while.
    this.outdate(sides[0], file);
    await showDiff(sides, `${basename(path)} (changed by Tare)`, {
      viewColumn: inView()?.tab.group.viewColumn,
      selection: first && startOf(first),
    });
    // Opened at the very height of the file before, the left side stays at its top, and then drags
    // the right one there. A line's scrolling brings them together.
    const above = first && startOf({ ...first, line: first.line - 1 });
    if (above) editorOf(sides[1])?.revealRange(above, vscode.TextEditorRevealType.InCenter);
  }

  /** Keep or undo. A file in view that is thereby settled gives way to the next. */
  async choose(choice: Choice, path: string | null, hunk?: string): Promise<void> {
    const shown = inView();
    await this.reviewing.choose(choice, path, hunk);
    const file = this.reviewing.list?.files.find((each) => each.path === shown?.ref.path);
    if (!shown || file?.state === "open" || (path !== null && path !== shown.ref.path)) return;
    await this.advance(shown.ref.path);
    await this.close(({ ref }) => ref.path === shown.ref.path);
  }

  async chooseFile(choice: Choice, uri: vscode.Uri | undefined): Promise<void> {
    const shown = pressedIn(uri);
    if (shown) await this.choose(choice, shown.ref.path);
  }

  /** In its usual editor, which can also show a picture. */
  async openFile(uri: vscode.Uri | undefined): Promise<void> {
    const shown = pressedIn(uri);
    if (shown)
      await vscode.commands.executeCommand("vscode.open", this.chat.server.locate(shown.ref.path));
  }

  /** Choose, and go on to the file's next hunk. */
  async chooseHunk(choice: Choice, strip: unknown): Promise<void> {
    const [hunk, shown] = [this.strips.hunkOf(strip), inView()];
    if (!hunk || !shown) return;
    await this.choose(choice, shown.ref.path, hunk.id);
    if (inView()?.ref.path !== shown.ref.path) return;
    const open = (await this.fetch(shown.ref)).hunks.filter(({ state }) => state === "open");
    const next = open.find(({ line }) => line >= hunk.line) ?? open[0];
    const editor = editorOf(shown.sides.modified);
    if (!next || !editor) return;
    editor.selection = startOf(next);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  dispose(): void {
    this.registration.dispose();
  }

  private fetch(ref: ChangedFileRef): Promise<FileReview> {
    return this.chat.server.request("tare/review/file", ref);
  }

  private async sidesOf(
    ref: ChangedFileRef,
    { after }: FileReview,
  ): Promise<[vscode.Uri, vscode.Uri]> {
    const file = this.chat.server.locate(ref.path);
    const left = file.with({ scheme: SCHEME, query: JSON.stringify(ref) });
    const found = await lstat(file.fsPath).catch(() => undefined);
    return [left, after !== null && found?.isFile() ? file : left.with({ fragment: STAND_IN })];
  }

  private outdate(left: vscode.Uri, file: FileReview): void {
    const told = this.fresh;
    this.fresh = { query: left.query, file };
    if (isDeepStrictEqual(told, this.fresh)) return;
    for (const fragment of ["", STAND_IN]) this.outdated.fire(left.with({ fragment }));
  }

  private async advance(from?: string): Promise<void> {
    const files = this.reviewing.list?.files ?? [];
    const at = files.findIndex(({ path }) => path === from) + 1;
    const next = [...files.slice(at), ...files.slice(0, at)].find(({ state }) => state === "open");
    if (next) await this.show(next.path);
  }

  private follow(): void {
    const path = inView()?.ref.path ?? null;
    if (path === this.path) return;
    this.path = path;
    this.strips.show(undefined, []);
    this.moved.fire();
    this.update();
  }

  /** A tab with unsaved typing stays, since closing it would ask what to do with that. */
  private async close(unwanted: (shown: Shown) => boolean): Promise<void> {
    const tabs = allTabs()
      .flatMap(shownIn)
      .filter((shown) => !shown.tab.isDirty && unwanted(shown))
      .map(({ tab }) => tab);
    // Another update may have closed it first.
    if (tabs.length) await vscode.window.tabGroups.close(tabs, true).then(undefined, () => false);
  }

  private readonly update = coalesced(async () => {
    if (this.chat.phase.kind !== "ready") return;
    const { list } = this.reviewing;
    const listed = ({ ref }: Shown): boolean =>
      ref.sessionId === list?.sessionId &&
      ref.turn === list.turn &&
      list.files.some(({ path }) => path === ref.path);
    await this.close((shown) => !listed(shown));
    this.follow();
    const shown = inView();
    const file = shown && listed(shown) && (await this.fetch(shown.ref).catch(() => undefined));
    if (shown?.ref.path !== inView()?.ref.path) return;
    this.strips.show(shown?.sides.modified, file ? file.hunks : []);
    if (!file) return;
    this.outdate(shown.sides.original, file);
    // An undo or a rewind has made the file, or removed it.
    const [, right] = await this.sidesOf(shown.ref, file);
    if (right.scheme !== shown.sides.modified.scheme)
      await this.close(({ tab }) => tab === shown.tab);
  });
}
