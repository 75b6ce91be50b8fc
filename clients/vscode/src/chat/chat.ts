/** The session that the window shows, and a current copy of its transcript. */

import * as vscode from "vscode";
import type { News, Phase } from "../../shared/bridge";
import { applyChange, applyGrowth } from "../../shared/changes";
import type { TextAppended, Transcript, TranscriptChanged } from "../../shared/protocol";
import { reason } from "../../shared/text";
import { next } from "../events";
import type { Server } from "../server/server";
import type { Places } from "./places";

const FIRST_SCREENS = 60;
const COMMAND_MILLISECONDS = 10_000;

interface Caller {
  sessionId: string;
  itemId: string;
}

export class Chat {
  transcript: Transcript | undefined;
  /** The places to go back to from a sub-agent's trace, the nearest last. */
  callers: Caller[] = [];
  private failure: string | undefined;
  /** False while the transcript is one that the present server has not opened. */
  private attached = false;
  private opening = 0;
  private moving = Promise.resolve();
  private readonly news = new vscode.EventEmitter<News>();
  private readonly moved = new vscode.EventEmitter<void>();
  private readonly left = new vscode.EventEmitter<{ server: Server; sessionId: string }>();
  readonly onNews = this.news.event;
  /** The phase, the folder or the session changed. */
  readonly onMoved = this.moved.event;
  readonly onLeft = this.left.event;

  constructor(
    public server: Server,
    private readonly places: Places,
  ) {}

  get phase(): Phase {
    if (!this.server.ready) return this.server.phase;
    if (this.failure) return { kind: "failed", reason: this.failure };
    return { kind: this.attached ? "ready" : "starting" };
  }

  get session(): { sessionId: string } {
    if (!this.transcript) throw new Error("Tare has not started. Its chat view says why.");
    return { sessionId: this.transcript.sessionId };
  }

  /** Waits for a session that is opening or a server that is starting, which is to get a message. */
  async settled(): Promise<void> {
    for (let awaited; awaited !== this.moving;) await (awaited = this.moving);
    while (this.phase.kind === "starting") await next(this.onMoved);
  }

  /** Messages wait for this work, since it may put another session on the screen. */
  holdFor<T>(work: Promise<T>): Promise<T> {
    this.moving = Promise.allSettled([this.moving, work]).then(() => undefined);
    return work;
  }

  /** The same for a command, unless it proves to be one that runs for long. */
  holdForCommand(answered: Promise<unknown>): void {
    if (this.transcript?.status.running) return;
    const decided = new Promise<void>((resolve) => {
      const release = (): void => {
        clearTimeout(timer);
        listening.dispose();
        resolve();
      };
      const timer = setTimeout(release, COMMAND_MILLISECONDS);
      const listening = this.onNews(() => this.transcript?.status.running && release());
      answered.then(release, release);
    });
    void this.holdFor(decided);
  }

  /** Show the session that was last open in a server's folder, else a fresh one. */
  async attach(server: Server): Promise<void> {
    if (server !== this.server) this.transcript = undefined;
    this.server = server;
    this.failure = undefined;
    this.attached = false;
    this.moved.fire();
    if (!server.ready) return;
    const last = this.places.sessionIn(server.folder);
    try {
      // A draft in which nothing happened was never stored, and died with its server.
      await (last ? this.open(last).catch(() => this.startNew()) : this.startNew());
    } catch (error) {
      if (server === this.server) this.failure = reason(error);
      this.moved.fire();
    }
  }

  /** Open a session of any folder. */
  async visit(server: Server, sessionId: string): Promise<void> {
    if (server !== this.server) await this.attach(server);
    await this.open(sessionId);
  }

  async startNew(): Promise<void> {
    const made = this.server.request("tare/session/new", { draft: true });
    await this.holdFor(made.then(({ sessionId }) => this.open(sessionId)));
  }

  open(sessionId: string, callers: Caller[] = []): Promise<void> {
    return this.holdFor(this.enter(sessionId, callers));
  }

  change(change: TranscriptChanged): void {
    if (change.sessionId !== this.transcript?.sessionId) return;
    this.transcript = applyChange(this.transcript, change);
    this.news.fire({ type: "changed", change });
    if (change.contextChanged) this.news.fire({ type: "context", sessionId: change.sessionId });
  }

  grow(growth: TextAppended): void {
    if (growth.sessionId !== this.transcript?.sessionId) return;
    this.transcript = applyGrowth(this.transcript, growth);
    this.news.fire({ type: "appended", growth });
  }

  private async enter(sessionId: string, callers: Caller[]): Promise<void> {
    const [server, turn] = [this.server, ++this.opening];
    const transcript = await server.request("tare/session/open", { sessionId });
    if (turn !== this.opening || server !== this.server) return;
    const previous = this.transcript?.sessionId;
    this.transcript = transcript;
    this.attached = true;
    this.callers = callers;
    this.places.note(server.folder, callers[0]?.sessionId ?? sessionId);
    // The end is drawn while the rest, which can be megabytes, is still on its way to the view.
    const inParts = previous !== sessionId && transcript.items.length > FIRST_SCREENS;
    const items = inParts ? transcript.items.slice(-FIRST_SCREENS) : transcript.items;
    this.news.fire({ type: "transcript", transcript: { ...transcript, items } });
    this.moved.fire();
    if (inParts) this.news.fire({ type: "transcript", transcript });
    this.news.fire({ type: "context", sessionId });
    if (previous && previous !== sessionId) this.left.fire({ server, sessionId: previous });
  }
}
