/** An approval, answered in place. */

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Scene } from "../../shared/bridge";
import type { Decision, Option } from "../../shared/protocol";
import { act } from "../host";
import { Icon, IconButton } from "../parts/buttons";
import { Diff } from "./Code";
import { Markdown } from "./Markdown";
import { sessionId } from "./state";

/** Characters that would hide or reorder part of what is being approved, spelt out. */
function plain(text: string): string {
  return text.replace(
    /(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029]/gu,
    (char) => `⟨U+${char.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`,
  );
}

function lasts({ decision }: Option): boolean {
  return decision === "session" || decision === "always";
}

export function Question({ approval }: { approval: Scene["approvals"][number] }): JSX.Element {
  const { id, tool, title, detail, diff, options } = approval;
  const [reason, setReason] = useState("");
  function decide(decision: Decision): void {
    act("decide", id, { decision, reason: (decision === "deny" && reason.trim()) || null });
    document.querySelector<HTMLElement>("#prompt")?.focus();
  }
  return (
    <section class="question" role="alertdialog" aria-label={title}>
      <header>
        <Icon name="shield" />
        <strong>{plain(title)}</strong>
        {diff && (
          <IconButton
            icon="diff"
            label="Open in the diff editor"
            onClick={() => act("showEdit", id)}
          />
        )}
      </header>
      {approval.sessionId !== sessionId.value && <p class="muted">Asked in another session.</p>}
      {(detail || diff) && (
        <div class="asked" tabIndex={0}>
          {detail && (tool === "plan" ? <Markdown text={detail} /> : <pre>{plain(detail)}</pre>)}
          {diff && <Diff text={plain(diff)} />}
        </div>
      )}
      <div class="buttons">
        {options
          .toSorted((a, b) => Number(lasts(a)) - Number(lasts(b)))
          .map(({ decision, label }, at) => (
            <button
              class={at ? "secondary" : "primary"}
              data-decision={decision}
              title={at ? undefined : "Ctrl+Enter or ⌘Enter in the empty prompt"}
              // The second half of a double click would answer the next question.
              onClick={({ detail: clicks }) => {
                if (clicks < 2) decide(decision);
              }}
            >
              {plain(label)
                .split(/`([^`]+)`/)
                .map((part, nth) => (nth % 2 ? <code>{part}</code> : part))}
            </button>
          ))}
      </div>
      <input
        aria-label="Say no, with a reason"
        placeholder="No, and tell the model why…"
        value={reason}
        onInput={({ currentTarget }) => setReason(currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.isComposing || !reason.trim()) return;
          event.preventDefault();
          decide("deny");
        }}
      />
    </section>
  );
}
