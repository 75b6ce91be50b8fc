/** The top of the inspector: how full the window is, and the changes that one click makes. */

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Inspection } from "../../shared/protocol";
import { count } from "../../shared/text";
import { send } from "../host";
import { Icon } from "../parts/buttons";
import { pointed, select, type Pointed } from "./state";

const SUGGESTIONS_SHOWN = 3;

function pointing(at: Pointed | undefined): Record<"onPointerEnter" | "onFocus", () => void> {
  const point = (): void => {
    pointed.value = at ?? null;
  };
  return { onPointerEnter: point, onFocus: point };
}

function Command({
  text,
  at,
  children,
}: {
  text: string;
  at?: Pointed;
  children: ComponentChildren;
}): JSX.Element {
  const [busy, setBusy] = useState(false);
  async function run(): Promise<void> {
    if (busy) return;
    setBusy(true);
    await send({ text });
    setBusy(false);
  }
  return (
    <button
      class="secondary"
      title={text}
      aria-busy={busy}
      {...pointing(at)}
      onClick={() => void run()}
    >
      {busy && <Icon name="loading" spin />}
      {children}
    </button>
  );
}

export function Overview({ of }: { of: Inspection }): JSX.Element {
  const whole = Math.max(of.window, of.estimated);
  const compacting = { title: "Compact", change: { compact: true } };
  return (
    <section class="overview">
      <header>
        <div>
          <h1>{of.headline}</h1>
          <p class="muted">{[of.model, of.lastCallText].filter(Boolean).join(" · ")}</p>
        </div>
        <div class="buttons">
          <Command text="/compact --preview" at={compacting}>
            Preview
          </Command>
          <Command text="/compact" at={compacting}>
            Compact
          </Command>
          {of.compacted && <Command text="/summary">Edit summary</Command>}
          {(of.compacted || of.blocks.some(({ state }) => state === "pruned")) && (
            <Command text="/undo">Undo</Command>
          )}
        </div>
      </header>
      <div class="stack" role="img" aria-label={of.headline}>
        {of.sections
          .filter(({ sentTokens }) => sentTokens)
          .map(({ id, label, sentTokens }) => (
            <span
              class={`fill ${id}`}
              title={`${label}: ${count(sentTokens)}`}
              style={{ width: `${(sentTokens / whole) * 100}%` }}
            />
          ))}
      </div>
      <ul class="legend">
        {of.sections.map(({ id, sentTokens }) => (
          <li>
            <span class={`swatch fill ${id}`} />
            {id} <b>{count(sentTokens)}</b>
          </li>
        ))}
        <li>
          <span class="swatch free" />
          free <b>{count(whole - of.estimated)}</b>
        </li>
        {of.keptOut > 0 && (
          <li>
            <Icon name="hubot" />
            kept out by sub-agents <b>{count(of.keptOut)}</b>
          </li>
        )}
      </ul>
      {of.notices.map((text) => (
        <p class="muted remark">
          <Icon name="info" /> {text}
        </p>
      ))}
    </section>
  );
}

export function Suggestions({
  of: { suggestions, blocks },
}: {
  of: Inspection;
}): JSX.Element | null {
  const [all, setAll] = useState(false);
  if (!suggestions.length) return null;
  const ids = suggestions.map(({ blockId }) => blockId);
  const rows = new Map(blocks.map((row) => [row.id, row]));
  return (
    <section class="suggestions" aria-label="Suggestions">
      <header>
        <h2>Worth removing</h2>
        {ids.length > SUGGESTIONS_SHOWN && (
          <button class="link" onClick={() => setAll(!all)}>
            {all ? "Show fewer" : `Show all ${ids.length}`}
          </button>
        )}
        <button
          class="primary"
          {...pointing({ title: "Exclude all that are suggested", change: { exclude: ids } })}
          onClick={() => select("exclude", ids)}
        >
          {ids.length > 1 ? `Exclude all ${ids.length}` : "Exclude it"}
        </button>
      </header>
      {suggestions.slice(0, all ? undefined : SUGGESTIONS_SHOWN).map(({ blockId, reason }) => (
        <button
          class="suggestion"
          {...pointing({ title: `Exclude ${blockId}`, change: { exclude: [blockId] } })}
          onClick={() => select("exclude", [blockId])}
        >
          <Icon name="eye-closed" />
          <span class="label">
            {rows.get(blockId)?.label} <span class="muted">{reason}</span>
          </span>
          <span class="number">{count(rows.get(blockId)?.sentTokens ?? 0)}</span>
        </button>
      ))}
    </section>
  );
}
