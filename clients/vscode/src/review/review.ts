/** The changed files that the user is going through, kept current. They stay with their session. */

import * as vscode from "vscode";
import type { Choice } from "../../shared/bridge";
import { coalesced } from "../../shared/coalesced";
import type { Review, ReviewRef } from "../../shared/protocol";
import type { Chat } from "../chat/chat";
import type { Kept } from "../chat/kept";

const PAUSE_MS = 300;

export class Reviewing implements vscode.Disposable {
  /** Always of the session that the chat shows. */
  list: Review | undefined;
  /** The review to come back to, after a reload or a visit to another session. */
  private begun: ReviewRef | null;
  /** Counts openings and choices, which outdate a refresh that is on its way. */
  private steps = 0;
  private choosing = 0;
  private pause: NodeJS.Timeout | undefined;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;
  private readonly listening: vscode.Disposable;

  constructor(
    private readonly chat: Chat,
    private readonly kept: Kept,
  ) {
    this.begun = JSON.parse(kept.read() || "null") as ReviewRef | null;
    this.listening = vscode.Disposable.from(
      chat.onNews((news) => {
        if (news.type !== "context") return;
        if (news.sessionId === this.begun?.sessionId) this.refresh();
        else if (this.list) this.put(undefined);
      }),
      vscode.workspace.onDidChangeTextDocument(({ document: { uri } }) => {
        const files = this.list?.files ?? [];
        if (files.some(({ path }) => chat.server.locate(path).toString() === uri.toString()))
          this.refreshSoon();
      }),
    );
  }

  async open(turn: number | null): Promise<void> {
    const { server, session } = this.chat;
    const ref = { ...session, turn };
    const list = await server.request("tare/review/list", ref);
    this.remember(ref);
    this.show(list);
  }

  /** With no hunk, for the whole file; with no path, for every file that is still open. */
  async choose(choice: Choice, path: string | null, hunk: string | null = null): Promise<void> {
    if (!this.list) return;
    const { sessionId, turn } = this.list;
    const params = { sessionId, turn, path, hunk };
    this.choosing += 1;
    try {
      this.show(await this.chat.server.request(`tare/review/${choice}`, params));
    } finally {
      this.choosing -= 1;
      this.refreshSoon();
    }
  }

  close(): void {
    this.remember(null);
    this.put(undefined);
  }

  dispose(): void {
    clearTimeout(this.pause);
    this.listening.dispose();
  }

  private remember(ref: ReviewRef | null): void {
    this.begun = ref;
    this.kept.write(ref ? JSON.stringify(ref) : "");
  }

  private show(list: Review): void {
    if (list.sessionId === this.chat.transcript?.sessionId) this.put(list);
  }

  private put(list: Review | undefined): void {
    this.steps += 1;
    this.list = list;
    this.changed.fire();
  }

  /** After a key or a choice, whose own requests a whole list would hold up. */
  private refreshSoon(): void {
    clearTimeout(this.pause);
    this.pause = setTimeout(this.refresh, PAUSE_MS);
  }

  private readonly refresh = coalesced(async () => {
    const { begun, list, steps } = this;
    if (this.choosing || !begun || begun.sessionId !== this.chat.transcript?.sessionId) return;
    const fresh = await this.chat.server.request("tare/review/list", begun).catch(() => undefined);
    if (steps !== this.steps || !this.chat.server.ready) return;
    // A rewind can take the turn, or all its changes, away.
    if (!fresh?.files.length) this.close();
    else if (list && JSON.stringify(fresh.files) === JSON.stringify(list.files))
      this.show({ ...fresh, message: list.message });
    else this.show(fresh);
  });
}
