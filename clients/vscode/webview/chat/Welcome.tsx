/** A fresh session: how to begin, and the latest sessions. */

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { SessionRow } from "../../shared/protocol";
import { act, ask, fail } from "../host";
import { Icon } from "../parts/buttons";
import { sessionId } from "./state";

const RECENT = 4;
const MODIFIER = navigator.userAgent.includes("Mac") ? "⌘I" : "Ctrl+I";

export function Welcome(): JSX.Element {
  const [others, setOthers] = useState<SessionRow[]>([]);
  useEffect(() => {
    ask("tare/session/list", {}).then(({ sessions }) => {
      setOthers(sessions.filter((row) => row.sessionId !== sessionId.value));
    }, fail);
  }, []);
  return (
    <div class="welcome">
      <div class="greeting">
        <Icon name="law" />
        <h2>Tare</h2>
        <p class="muted">Choose what the model gets.</p>
        <dl>
          <dt>
            <kbd>@</kbd>
          </dt>
          <dd>attach a file</dd>
          <dt>
            <kbd>/</kbd>
          </dt>
          <dd>run a command</dd>
          <dt>
            <kbd>{MODIFIER}</kbd>
          </dt>
          <dd>inspect the context</dd>
        </dl>
      </div>
      {others.length > 0 && (
        <nav aria-label="Recent sessions">
          <header>
            <h3>Recent</h3>
            <button class="link" onClick={() => act("run", "sessions")}>
              All sessions
            </button>
          </header>
          {others.slice(0, RECENT).map((row) => (
            <button
              class="session"
              title={row.title}
              onClick={() => act("openSession", row.sessionId)}
            >
              <span class="label">{row.title}</span>
              <span class="muted">{row.updated}</span>
            </button>
          ))}
        </nav>
      )}
    </div>
  );
}
