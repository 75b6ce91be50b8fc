/** What a view shows while there is no server to talk to. */

import type { ComponentChildren, JSX } from "preact";
import type { Phase, ViewCommand } from "../../shared/bridge";
import { act } from "../host";
import { Icon, IconButton } from "./buttons";

export function Run({
  command,
  primary,
  children,
}: {
  command: ViewCommand;
  primary?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <button class={primary ? "primary" : "secondary"} onClick={() => act("run", command)}>
      {children}
    </button>
  );
}

function body(phase: Phase): JSX.Element | null {
  switch (phase.kind) {
    case "ready":
      return null;
    case "starting":
      return (
        <p class="muted">
          <Icon name="loading" spin /> Starting…
        </p>
      );
    case "installing":
      return (
        <>
          <h2>Installing Tare's server</h2>
          <p class="muted">
            <Icon name="loading" spin /> {phase.step}…
          </p>
        </>
      );
    case "untrusted":
      return (
        <>
          <h2>This workspace is not trusted</h2>
          <p>Tare reads files and runs commands here, so it waits until you trust the workspace.</p>
          <Run command="manageTrust" primary>
            Manage workspace trust
          </Run>
        </>
      );
    case "missing":
      return (
        <>
          <h2>One step to go</h2>
          <p>
            Tare's server comes with this extension. Installing it makes a Python environment of its
            own and downloads its libraries.
          </p>
          <Run command="install" primary>
            Install the server
          </Run>
          <Run command="openSettings">I have it: set its path</Run>
        </>
      );
    case "failed": {
      const { reason, command } = phase;
      return (
        <>
          <h2>Tare is not running</h2>
          <p class="reason">{reason}</p>
          {command && (
            <div class="command">
              <code>{command}</code>
              <IconButton icon="copy" label="Copy" onClick={() => act("copy", command)} />
            </div>
          )}
          <Run command={command ? "install" : "restart"} primary>
            Try again
          </Run>
          <Run command="showLog">Show the log</Run>
        </>
      );
    }
  }
}

export function Setup({ phase }: { phase: Phase }): JSX.Element {
  return (
    <div class="setup" role="status">
      {body(phase)}
    </div>
  );
}
