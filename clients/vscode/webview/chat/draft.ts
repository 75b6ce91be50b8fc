/** What stands in the prompt. Each session has its own, which the extension stores. */

import { batch, effect, signal } from "@preact/signals";
import type { Draft } from "../../shared/bridge";
import { isCommand, joined, mayHaveArrived, merged } from "../../shared/draft";
import type { ActiveFile, Transcript } from "../../shared/protocol";
import { act, call, fail, listen, send } from "../host";
import { transcript } from "./state";

/** Sessions with nothing in them are not stored, so they share one draft. */
const FRESH = "";
/** In place of a session: messages that have left the prompt and may not be in a log. */
const UNDER_WAY = ".underWay";
const NOTHING: Draft = { text: "", images: [] };

export const draft = signal("");
/** As `data:` addresses. */
export const images = signal<string[]>([]);
/** What was sent from the prompt and has not been answered. */
const unanswered = new Set<string>();
/** One of those is about to open another session. */
let leaving = false;
const underWay = signal<{ message: Draft; before: Transcript | null }[]>([]);

/** Whose draft the prompt holds; null while that is being fetched. */
const owner = signal<string | null>(null);
let wanted: string | undefined;
let shown: string | undefined;
/** Those that were empty when last shown. There may be no way back to them. */
const unstored = new Set<string | undefined>();

function change(to: (now: Draft) => Draft): void {
  const next = to({ text: draft.peek(), images: images.peek() });
  batch(() => {
    draft.value = next.text;
    images.value = next.images;
  });
}

/** Put a message back into the prompt of its session, before or after what is typed there. */
function giveBack(sessionId: string | undefined, given: Draft, first: boolean): void {
  if (!sessionId || sessionId === shown || unstored.has(sessionId))
    change((now) => merged(now, given, first));
  else act("addToDraft", sessionId, given, first);
}

/** Empty the prompt and send what it held, which comes back if it is not taken. */
export async function sendDraft(activeFile: ActiveFile | null): Promise<void> {
  const text = draft.value;
  const message = { text, images: isCommand(text) ? [] : images.value };
  if (!text.trim() && !message.images.length) return;
  // Nothing in the transcript tells that a command has arrived.
  if (!isCommand(text) && !text.trimStart().startsWith("!"))
    underWay.value = [...underWay.value, { message, before: transcript.value }];
  draft.value = "";
  if (message.images.length) images.value = [];
  unanswered.add(text);
  const answer = await send({ ...message, activeFile }, null);
  unanswered.delete(text);
  if (answer.unsent) giveBack(answer.sessionId, message, true);
  land((it) => it.message === message);
}

function land(has: (it: (typeof underWay.value)[number]) => boolean): void {
  const still = underWay.peek().filter((it) => !has(it));
  if (still.length < underWay.peek().length) underWay.value = still;
}

async function enter(next: string, sameSession: boolean): Promise<void> {
  const left = owner.peek();
  wanted = next;
  owner.value = null;
  // What is typed in an empty session, or after a command that leaves this one, comes along.
  if (left === FRESH || (left && (sameSession || leaving))) act("keepDraft", left, NOTHING);
  else if (left) change(() => NOTHING);
  leaving = false;
  const kept = await call("keptDraft", next);
  if (wanted !== next || owner.peek() !== null) return;
  change((now) => joined(kept, now));
  owner.value = next;
}

effect(() => {
  const { sessionId, items } = transcript.value ?? {};
  const next = sessionId && items?.length ? sessionId : FRESH;
  if (next !== wanted) enter(next, sessionId === shown).catch(fail);
  shown = sessionId;
  if (next === FRESH) unstored.add(sessionId);
  else unstored.delete(sessionId);
  land(({ before }) => mayHaveArrived(before, transcript.peek()));
});
effect(() => {
  if (owner.value !== null) act("keepDraft", owner.value, { text: draft.value });
});
effect(() => {
  if (owner.value !== null) act("keepDraft", owner.value, { images: images.value });
});
// What a reload cut off comes back.
call("keptDraft", UNDER_WAY).then((kept) => {
  change((now) => joined(kept, now));
  effect(() => {
    act("keepDraft", UNDER_WAY, underWay.value.map((it) => it.message).reduce(joined, NOTHING));
  });
}, fail);

listen((news) => {
  if (news.type === "draft") giveBack(news.sessionId, news.draft, false);
  if (news.type === "leaving") leaving = unanswered.has(news.text);
  if (news.type === "mention") draft.value = `${draft.value.trimEnd()} ${news.text}`.trimStart();
});
