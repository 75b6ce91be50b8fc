/** The view's end of the bridge to the extension. */

import { signal } from "@preact/signals";
import type {
  Answer,
  FromView,
  Host,
  Message,
  News,
  Scene,
  ToView,
  ViewMethod,
} from "../shared/bridge";
import type { ClientRequests } from "../shared/protocol";
import { reason } from "../shared/text";

declare function acquireVsCodeApi(): { postMessage(message: FromView): void };

const vscode = acquireVsCodeApi();
const calls = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
const listeners = new Set<(news: News) => void>();
let lastCall = 0;

export const scene = signal<Scene>({
  phase: { kind: "starting" },
  folder: null,
  inTrace: false,
  approvals: [],
  activeFile: null,
  sessionId: null,
  edit: null,
});
/** `ofTurn`: a turn failed with it. */
export const notice = signal<{ text: string; isError: boolean; ofTurn?: boolean } | null>(null);

export function call<N extends keyof Host>(
  name: N,
  ...args: Parameters<Host[N]>
): Promise<Awaited<ReturnType<Host[N]>>> {
  const id = ++lastCall;
  vscode.postMessage({ type: "call", id, name, args });
  return new Promise((resolve, reject) => calls.set(id, { resolve, reject }));
}

export async function ask<M extends ViewMethod>(
  method: M,
  params: Omit<ClientRequests[M]["params"], "sessionId">,
): Promise<ClientRequests[M]["result"]> {
  return (await call("ask", method, params)) as ClientRequests[M]["result"];
}

export function fail(error: unknown): void {
  notice.value = { text: reason(error), isError: true };
}

/** A call for a click: nothing waits for it, and its failure is shown. */
export function act<N extends keyof Host>(name: N, ...args: Parameters<Host[N]>): void {
  call(name, ...args).catch(fail);
}

/** An answer for a session that the user has left is not shown. */
function show(answer: Answer): void {
  if (answer.sessionId && answer.sessionId !== scene.value.sessionId) return;
  if (answer.error)
    notice.value = { text: answer.error, isError: true, ofTurn: answer.unsent === false };
  else if (answer.message) notice.value = { text: answer.message, isError: false };
}

export async function send(message: Message, sessionId = scene.value.sessionId): Promise<Answer> {
  notice.value = null;
  const answer = await call("send", message, sessionId);
  show(answer);
  return answer;
}

export function command(text: string): void {
  void send({ text });
}

/** Hear the extension's news, until the returned function is called. */
export function listen(listener: (news: News) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function connect(): void {
  addEventListener("message", ({ data }: MessageEvent<ToView>) => {
    if (data.type === "return") {
      const waiting = calls.get(data.id);
      calls.delete(data.id);
      if (data.error === undefined) waiting?.resolve(data.value);
      else waiting?.reject(new Error(data.error));
    } else if (data.type === "scene") {
      if (data.scene.sessionId !== scene.value.sessionId) notice.value = null;
      scene.value = data.scene;
    } else if (data.type === "answer") {
      notice.value = null;
      show(data.answer);
    } else {
      for (const listener of listeners) listener(data);
    }
  });
  const noteFocus = (): void =>
    vscode.postMessage({ type: "focused", focused: document.hasFocus() });
  addEventListener("input", () => act("noteTyping"));
  addEventListener("focus", noteFocus);
  addEventListener("blur", noteFocus);
  noteFocus();
  vscode.postMessage({ type: "ready" });
}
