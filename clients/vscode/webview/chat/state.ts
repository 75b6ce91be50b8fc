/** The chat's copy of the transcript. What arrives between two frames is drawn once. */

import { computed, signal } from "@preact/signals";
import { applyChange, applyGrowth } from "../../shared/changes";
import type { Transcript } from "../../shared/protocol";
import { listen, notice } from "../host";

export const transcript = signal<Transcript | null>(null);
export const status = computed(() => transcript.value?.status ?? null);
export const sessionId = computed(() => transcript.value?.sessionId ?? null);
/** The rows that the user has opened or closed, by id. */
export const opened = signal(new Map<string, boolean>());

let latest: Transcript | null = null;
let frame = 0;

function draw(): void {
  cancelAnimationFrame(frame);
  frame = 0;
  transcript.value = latest;
}

listen((news) => {
  if (news.type === "transcript") {
    if (news.transcript.sessionId !== latest?.sessionId) {
      opened.value = new Map();
      notice.value = null;
    }
    latest = news.transcript;
    draw();
  } else if (latest && news.type === "changed") {
    latest = applyChange(latest, news.change);
    frame ||= requestAnimationFrame(draw);
  } else if (latest && news.type === "appended") {
    latest = applyGrowth(latest, news.growth);
    frame ||= requestAnimationFrame(draw);
  } else if (news.type === "reveal") {
    draw();
  }
});
