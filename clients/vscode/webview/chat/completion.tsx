/** The server's completions for `/` and `@`, above the prompt. */

import { signal } from "@preact/signals";
import type { JSX } from "preact";
import type { Completions } from "../../shared/protocol";
import { ask } from "../host";

export const offered = signal<(Completions & { at: number; typed: string }) | null>(null);
let asked = 0;
let latest = Promise.resolve();

export function dismiss(): void {
  asked += 1;
  offered.value = null;
}

/** `text` is the prompt up to the cursor. */
export function complete(text: string): void {
  latest = fetchFor(text);
}

/** The chosen row, once the list has caught up with the typing. */
export async function caughtUp(): Promise<number> {
  await latest;
  return offered.value?.at ?? 0;
}

async function fetchFor(text: string): Promise<void> {
  const line = text.slice(text.lastIndexOf("\n") + 1);
  if (!text.startsWith("/") && !line.includes("@")) {
    dismiss();
    return;
  }
  const turn = ++asked;
  const found = await ask("tare/chat/complete", { text }).catch(() => null);
  if (turn !== asked) return;
  // Enter on `/mode` must not pick `/model`.
  const exact = found?.items.findIndex((item) => item.text === found.replaces) ?? -1;
  offered.value = found?.items.length ? { ...found, at: Math.max(exact, 0), typed: text } : null;
}

export function move(step: number): void {
  const now = offered.value;
  if (now) offered.value = { ...now, at: (now.at + step + now.items.length) % now.items.length };
}

export function CompletionList({ onPick }: { onPick: (at: number) => void }): JSX.Element | null {
  const now = offered.value;
  if (!now) return null;
  return (
    <ul id="completions" class="completions" role="listbox" aria-label="Completions">
      {now.items.map(({ text, detail }, at) => (
        <li
          id={`completion-${at}`}
          role="option"
          aria-selected={at === now.at}
          ref={(element) => {
            if (at === now.at) element?.scrollIntoView({ block: "nearest" });
          }}
          onMouseDown={(event) => {
            event.preventDefault();
            onPick(at);
          }}
        >
          <span>{text}</span>
          <span class="detail">{detail}</span>
        </li>
      ))}
    </ul>
  );
}
