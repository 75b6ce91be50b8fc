/** How a message that was not taken finds its way back into a prompt. */

import type { Draft, Message } from "./bridge";
import type { Transcript } from "./protocol";

const AWAITS_ARGUMENT = /^\/\S+ $/;

/** A path, such as /usr/bin, is none. */
export function isCommand(text: string): boolean {
  return /^\s*\/[^\s/]*(\s|$)/.test(text);
}

export function joined(first: Draft, second: Draft): Draft {
  const texts = [first.text, second.text].filter(Boolean);
  return { text: texts.join("\n"), images: [...first.images, ...second.images] };
}

/** With `given` before or after what is typed there. */
export function merged(now: Draft, given: Draft, first: boolean): Draft {
  // After other text it would be no command, so that text becomes its argument.
  if (AWAITS_ARGUMENT.test(given.text) && !first)
    return now.text.startsWith(given.text) ? now : { ...now, text: given.text + now.text };
  return first ? joined(given, now) : joined(now, given);
}

/** Whether the message has come into the transcript, for when the server has not said so. */
export function arrived({ text }: Message, before?: Transcript, now?: Transcript): boolean {
  const copies = (of?: Transcript): number =>
    of?.items.filter((item) => item.kind === "user" && item.text.trim() === text.trim()).length ??
    0;
  return !isCommand(text) && before?.sessionId === now?.sessionId && copies(now) > copies(before);
}

/** Whether a message may have been taken. The transcript can word it differently, or not show it. */
export function mayHaveArrived(before: Transcript | null, now: Transcript | null): boolean {
  const said = (of: Transcript | null): number =>
    of?.items.filter(({ kind }) => kind === "user" || kind === "attachment").length ?? 0;
  return before?.sessionId !== now?.sessionId || said(now) > said(before);
}
