import assert from "node:assert/strict";
import { test } from "node:test";
import { isCommand, merged } from "../shared/draft";

const typed = { text: "figs", images: ["b"] };

test("a message that comes back joins what was typed since, with its images", () => {
  const given = { text: "plums", images: ["a"] };
  assert.deepEqual(merged(typed, given, true), { text: "plums\nfigs", images: ["a", "b"] });
  assert.deepEqual(merged(typed, given, false), { text: "figs\nplums", images: ["b", "a"] });
});

test("a command that awaits an argument takes what was typed, once", () => {
  const given = { text: "/handoff ", images: [] };
  const once = merged(typed, given, false);
  assert.deepEqual(once, { text: "/handoff figs", images: ["b"] });
  assert.deepEqual(merged(once, given, false), once);
});

test("a message that starts with a path is no command", () => {
  const texts = ["/new", " /mode plan", "/summary --apply\nText", "/usr/bin/env fails", "a /new"];
  assert.deepEqual(texts.map(isCommand), [true, true, true, false, false]);
});
