/** The inspection, and what the user has pointed at, chosen and filtered. */

import { batch, computed, effect, signal } from "@preact/signals";
import { coalesced } from "../../shared/coalesced";
import type { CallPoint, Change, Inspection, Row, Toggle } from "../../shared/protocol";
import { reason } from "../../shared/text";
import { ask, fail, listen, notice } from "../host";
import { arrange, groupKey, type Order, type Showing } from "./arrange";

const POINTING_MS = 80;

export const inspection = signal<Inspection | null>(null);
export const calls = signal<CallPoint[]>([]);
export const filter = signal("");
export const showing = signal<Showing>("all");
export const order = signal<Order>("request");
export const opened = signal(new Map<string, boolean>());
const kept = signal(new Map<string, string | undefined>());
/** The line to scroll to. */
export const revealed = signal<{ line: string } | null>(null);
export const chosen = signal(new Set<string>());
let lastChosen = 0;

for (const setting of [filter, showing, order])
  setting.subscribe(() => {
    kept.value = new Map();
    opened.value = new Map();
  });

export const lines = computed(() =>
  inspection.value
    ? arrange(inspection.value, {
        filter: filter.value,
        showing: showing.value,
        order: order.value,
        opened: opened.value,
        kept: kept.value,
      })
    : [],
);

export interface Pointed {
  title: string;
  change?: Omit<Change, "sessionId">;
  /** To show in place of a forecast. */
  note?: string;
}

export const pointed = signal<Pointed | null>(null);

const choice = computed((): Pointed | null => {
  const rows = inspection.value?.blocks.filter(({ id }) => chosen.value.has(id)) ?? [];
  if (!rows.length) return null;
  const change = rows.every(({ toggle }) => toggle === "include") ? "include" : "exclude";
  return { title: `${rows.length} chosen`, change: { [change]: rows.map(({ id }) => id) } };
});

/** What the forecast is of. */
export const subject = computed(() => choice.value ?? pointed.value);
export const forecast = signal("");

effect(() => {
  const change = inspection.value && subject.value?.change;
  forecast.value = subject.value?.note ?? "";
  if (!change) return undefined;
  let wanted = true;
  const timer = setTimeout(() => {
    void ask("tare/context/forecast", change)
      .then(({ text }) => text, reason)
      .then((text) => {
        if (wanted) forecast.value = text;
      });
  }, POINTING_MS);
  return () => {
    wanted = false;
    clearTimeout(timer);
  };
});

/** Asks only for the rows that have changed, and fills in the others. */
async function inspect(method: Toggle | "inspect", blockIds?: string[]): Promise<Inspection> {
  const held = inspection.value;
  const params = { blockIds, since: held?.revision };
  const fresh = await ask(`tare/context/${method}`, params);
  if (!fresh.partial || !held) return fresh;
  return {
    ...fresh,
    blocks: amended(held.blocks, fresh.blocks),
    files: amended(held.files, fresh.files),
    turns: amended(held.turns, fresh.turns),
  };
}

function amended<T extends { id: string }>(held: T[], fresh: T[]): T[] {
  const changed = new Map(fresh.map((it) => [it.id, it]));
  return changed.size ? held.map((it) => changed.get(it.id) ?? it) : held;
}

export function choose(id: string, index: number, range: boolean): void {
  const between = lines.value.slice(Math.min(index, lastChosen), Math.max(index, lastChosen) + 1);
  const ids = range ? between.flatMap((line) => ("row" in line ? [line.row.id] : [])) : [];
  const now = new Set([...chosen.value, ...ids]);
  if (!range && !now.delete(id)) now.add(id);
  chosen.value = now;
  lastChosen = index;
}

/** Show a block in the list; or, in a grouped one, its group. */
export function reveal(row: Row, ordered: Order): void {
  filter.value = "";
  showing.value = "all";
  order.value = ordered;
  const group = groupKey(row, ordered);
  opened.value = new Map([[group, true]]);
  revealed.value = { line: ordered === "weight" ? `block ${row.id}` : group };
}

export function select(change: Toggle, blockIds: string[]): void {
  notice.value = null;
  if (filter.value || showing.value !== "all") {
    const advice = new Map(inspection.value?.suggestions.map((it) => [it.blockId, it.reason]));
    // A click can also end the suggestion of another block.
    const stay = showing.value === "suggested" ? [...advice.keys()] : blockIds;
    kept.value = new Map([...kept.value, ...stay.map((id) => [id, advice.get(id)] as const)]);
  }
  const at = pointed.value;
  inspect(change, blockIds).then((after) => {
    batch(() => {
      inspection.value = after;
      if (pointed.value === at) pointed.value = null;
      chosen.value = new Set([...chosen.value].filter((id) => !blockIds.includes(id)));
    });
  }, fail);
}

const refresh = coalesced(async () => {
  try {
    const [fresh, past] = await Promise.all([inspect("inspect"), ask("tare/context/calls", {})]);
    batch(() => {
      if (fresh.sessionId !== inspection.value?.sessionId) {
        chosen.value = new Set();
        kept.value = new Map();
        opened.value = new Map();
        pointed.value = null;
      }
      inspection.value = fresh;
      calls.value = past.calls;
    });
  } catch (error) {
    fail(error);
  }
});

listen((news) => {
  if (news.type === "context") refresh();
  if (news.type === "inspected") [inspection.value, calls.value] = [news.inspection, news.calls];
});
