/** Keeps a copy of a transcript current. Items that did not change keep their identity. */

import type { TextAppended, Transcript, TranscriptChanged } from "./protocol";

export function applyChange(transcript: Transcript, change: TranscriptChanged): Transcript {
  const removed = new Set(change.removed);
  const items = transcript.items.filter((item) => !removed.has(item.id));
  const known = new Set(items.map((item) => item.id));
  let last = -1;
  for (const { after, item } of change.placed) {
    // A compaction places thousands of neighbours, so try the spot after the last one first.
    let at = after === null ? 0 : last + 1;
    if (after !== null && items[last]?.id !== after) {
      at = items.findLastIndex(({ id }) => id === after) + 1 || items.length;
    }
    if (items[at]?.id === item.id) {
      items[at] = item;
    } else {
      if (known.has(item.id)) {
        const old = items.findLastIndex(({ id }) => id === item.id);
        items.splice(old, 1);
        if (old < at) at -= 1;
      }
      items.splice(at, 0, item);
      known.add(item.id);
    }
    last = at;
  }
  return { ...transcript, items, status: change.status };
}

export function applyGrowth(transcript: Transcript, growth: TextAppended): Transcript {
  const at = transcript.items.findLastIndex(({ id }) => id === growth.itemId);
  const item = transcript.items[at];
  if (!item) return transcript;
  const items = transcript.items.with(at, { ...item, text: item.text + growth.text });
  return { ...transcript, items };
}
