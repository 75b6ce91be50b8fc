import assert from "node:assert/strict";
import { test } from "node:test";
import { applyChange, applyGrowth } from "../shared/changes";
import type { Item, Status, Transcript } from "../shared/protocol";

const item = (id: string, text = ""): Item => ({ id, text }) as Item;
const status = {} as Status;

function transcript(ids: string): Transcript {
  return { sessionId: "s", status, items: Array.from(ids, (id) => item(id)) };
}

/** Each of `placed` is an id and the one that it follows, or an id alone for the top. */
function changed(before: Transcript, removed: string, ...placed: string[]): Transcript {
  return applyChange(before, {
    sessionId: "s",
    status,
    removed: Array.from(removed),
    placed: placed.map((pair) => ({ item: item(pair.charAt(0), "new"), after: pair[1] ?? null })),
    streamed: [],
    contextChanged: false,
  });
}

const order = ({ items }: Transcript): string => items.map(({ id }) => id).join("");

test("items are removed, added, replaced and moved", () => {
  assert.equal(order(changed(transcript("abc"), "c", "db", "ed")), "abde");
  assert.equal(order(changed(transcript("abc"), "", "x")), "xabc");
  assert.equal(order(changed(transcript("abc"), "", "ba")), "abc");
  assert.equal(order(changed(transcript("abcd"), "", "ac")), "bcad");
  assert.equal(order(changed(transcript("abcd"), "", "d", "cd", "bc")), "dcba");
});

test("what did not change keeps its identity, so that it is not drawn again", () => {
  const before = transcript("ab");
  const after = applyGrowth(changed(before, "", "ba"), { sessionId: "s", itemId: "b", text: "er" });
  assert.equal(after.items[0], before.items[0]);
  assert.equal(after.items[1]?.text, "newer");
  assert.equal(before.items[1]?.text, "");
});
