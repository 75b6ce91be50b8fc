/** What the extension and its webviews say to each other. */

import type {
  ActiveFile,
  Approval,
  CallPoint,
  ClientRequests,
  Decision,
  Inspection,
  Review,
  TextAppended,
  Transcript,
  TranscriptChanged,
} from "./protocol";

export type Phase =
  | { kind: "untrusted" | "missing" | "starting" | "ready" }
  | { kind: "installing"; step: string }
  | { kind: "failed"; reason: string; /** What to run to mend it. */ command?: string };

export type PageName = "chat" | "inspector";

export type Choice = "keep" | "undo";

/** What stands in the prompt. */
export interface Draft {
  text: string;
  /** As `data:` addresses. */
  images: string[];
}

/** It follows from the user's own action: no turn waits on it, and no model hears the answer. */
export function isDirect({ tool }: Pick<Approval, "tool">): boolean {
  return tool === "summary";
}

/** All that the views show besides the transcript. */
export interface Scene {
  phase: Phase;
  /** Named only when the window has several. */
  folder: string | null;
  /** The open session is a sub-agent's trace, with a way back. */
  inTrace: boolean;
  /** The open session's come first. `reason` is what has been typed for a refusal. */
  approvals: (Omit<Approval, "before" | "after"> & { reason: string })[];
  activeFile: ActiveFile | null;
  sessionId: string | null;
  /** A text of the open session that waits to be accepted or dropped. */
  edit: { id: string; title: string } | null;
}

/** The parts of a command's answer, or a failure, that the view which sent it must show. */
export interface Answer {
  /** No other session shows it. */
  sessionId?: string;
  message?: string | null;
  error?: string;
  /** What was sent is not in the log, so the view must keep it. */
  unsent?: boolean;
}

export type News =
  | { type: "scene"; scene: Scene }
  | { type: "transcript"; transcript: Transcript }
  | { type: "changed"; change: TranscriptChanged }
  | { type: "appended"; growth: TextAppended }
  | { type: "context"; sessionId: string }
  | { type: "inspected"; inspection: Inspection; calls: CallPoint[] }
  | { type: "answer"; answer: Answer }
  | { type: "draft"; sessionId: string; draft: Draft }
  | { type: "leaving"; /** The command that opens another session. */ text: string }
  | { type: "mention"; text: string }
  | {
      type: "review";
      review: Review | null;
      /** The file in the diff editor. */ path: string | null;
    }
  | { type: "sessions" }
  | { type: "reveal"; id: string }
  | { type: "focus" };

/** The requests that a view may make. The extension adds the open session's id. */
export const VIEW_METHODS = [
  "tare/chat/cancel",
  "tare/chat/complete",
  "tare/context/block",
  "tare/context/calls",
  "tare/context/exclude",
  "tare/context/forecast",
  "tare/context/include",
  "tare/context/inspect",
  "tare/session/list",
] as const satisfies (keyof ClientRequests)[];
export type ViewMethod = (typeof VIEW_METHODS)[number];

/** The commands that a view may run, without their `tare.` prefix. */
export const VIEW_COMMANDS = [
  "chooseFolder",
  "inspect",
  "install",
  "login",
  "manageTrust",
  "openSettings",
  "rename",
  "restart",
  "sessions",
  "showLog",
  "walkthrough",
] as const;
export type ViewCommand = (typeof VIEW_COMMANDS)[number];

export interface Message {
  text: string;
  activeFile?: ActiveFile | null;
  /** As `data:` addresses. */
  images?: string[];
}

/** What a view can ask of the extension. */
export interface Host {
  ask(method: ViewMethod, params: object): Promise<unknown>;
  /** A button's command names its session. What is typed goes to one that is being opened. */
  send(message: Message, sessionId: string | null): Promise<Answer>;
  showText(editId: string): Promise<void>;
  acceptText(editId: string): Promise<void>;
  dropText(editId: string): Promise<void>;
  keptDraft(sessionId: string): Draft;
  keepDraft(sessionId: string, draft: Partial<Draft>): void;
  addToDraft(sessionId: string, given: Draft, first: boolean): void;
  showChange(path: string): Promise<void>;
  /** With no path, for every file that is still open. */
  chooseChange(choice: Choice, path: string | null): Promise<void>;
  closeReview(): void;
  noteTyping(): void;
  run(command: ViewCommand): Promise<void>;
  decide(approvalId: string, decision: Decision): void;
  keepReason(approvalId: string, reason: string): void;
  /** Go to the session that asks. */
  openAsker(approvalId: string): Promise<void>;
  showEdit(approvalId: string): Promise<void>;
  openSession(sessionId: string): Promise<void>;
  /** Leaving the trace comes back to `itemId`. */
  openTrace(sessionId: string, itemId: string): Promise<void>;
  leaveTrace(): Promise<void>;
  /** `whole` asks for a full output, of which the block may hold only the head and tail. */
  openBlock(blockId: string, whole?: boolean): Promise<void>;
  openRequest(entryId: number): Promise<void>;
  isFile(path: string): Promise<boolean>;
  openFile(path: string, line: number | null): Promise<void>;
  copy(text: string): Promise<void>;
  insert(text: string): Promise<void>;
}

export type FromView =
  | { type: "ready" }
  | { type: "focused"; focused: boolean }
  | { type: "call"; id: number; name: keyof Host; args: unknown[] };

export type ToView = News | { type: "return"; id: number; value?: unknown; error?: string };
