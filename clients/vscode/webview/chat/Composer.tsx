/** The prompt, its pickers, and sending. */

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Mode } from "../../shared/protocol";
import { act, ask, command, fail, listen, notice, scene } from "../host";
import { Icon, IconButton } from "../parts/buttons";
import { isOurs } from "../parts/chords";
import { attachedFile, Chips, onPaste } from "./attachments";
import { caughtUp, complete, CompletionList, dismiss, move, offered } from "./completion";
import { draft, images, sendDraft } from "./draft";
import { sessionId, status, transcript } from "./state";

const MODES: Record<Mode, [icon: string, label: string]> = {
  ask: ["shield", "Ask"],
  edits: ["edit", "Accept edits"],
  plan: ["map", "Plan"],
  auto: ["zap", "Approve all"],
};

function stop(): void {
  ask("tare/chat/cancel", {}).catch(fail);
}

/** Take back a queued message, or step through earlier ones, but never over newly typed text. */
function recall(step: number): boolean {
  if (step < 0 && !draft.value && transcript.value?.items.some(({ queued }) => queued)) {
    command("/unqueue");
    return true;
  }
  const said = transcript.value?.items
    .filter(({ kind }) => kind === "user")
    .map(({ text }) => text);
  const history = [...new Set(said), ""];
  const at = history.lastIndexOf(draft.value);
  const text = at < 0 ? undefined : history[at + step];
  if (text !== undefined) draft.value = text;
  return text !== undefined;
}

function Picker({
  icon,
  label,
  title,
  onClick,
}: {
  icon?: string;
  label: string;
  title: string;
  onClick: () => void;
}): JSX.Element {
  return (
    <button
      type="button"
      class="picker"
      title={`${title}: ${label}`}
      aria-label={`${title}: ${label}`}
      onClick={onClick}
    >
      {icon && <Icon name={icon} />}
      <span class="label">{label}</span>
      <Icon name="chevron-down" />
    </button>
  );
}

function Controls(): JSX.Element {
  const now = status.value;
  const { folder } = scene.value;
  const empty = !draft.value.trim() && !images.value.length;
  return (
    <div class="controls">
      {folder && (
        <Picker
          icon="folder"
          label={folder}
          title="Folder"
          onClick={() => act("run", "chooseFolder")}
        />
      )}
      {now && (
        <>
          <Picker
            icon={MODES[now.mode][0]}
            label={`${MODES[now.mode][1]} ${now.grants}`.trim()}
            title="Mode"
            onClick={() => command("/mode")}
          />
          <Picker
            label={now.model.replace(/^.*\//, "")}
            title="Model"
            onClick={() => command("/model")}
          />
          {now.effort && (
            <Picker label={now.effort} title="Effort" onClick={() => command("/effort")} />
          )}
        </>
      )}
      <span class="spacer" />
      {now?.running && <IconButton icon="debug-stop" label="Stop" onClick={stop} />}
      <button
        class="icon send"
        aria-label="Send"
        title={now?.running ? "Queue for the next call" : "Send"}
        disabled={empty}
      >
        <Icon name="arrow-up" />
      </button>
    </div>
  );
}

export function Composer(): JSX.Element {
  const prompt = useRef<HTMLTextAreaElement>(null);

  useLayoutEffect(() => {
    const focus = (): void => prompt.current?.focus();
    const onWindowFocus = (): void => {
      if (document.activeElement === document.body) focus();
    };
    addEventListener("focus", onWindowFocus);
    if (document.hasFocus()) focus();
    return listen(({ type }) => {
      if (type === "focus" || type === "mention") focus();
    });
  }, []);
  useLayoutEffect(dismiss, [sessionId.value]);

  function typed(field: HTMLTextAreaElement): void {
    draft.value = field.value;
    complete(field.value.slice(0, field.selectionStart));
  }

  /** False if the completion would change nothing, or is for text that has changed since. */
  function accept(at: number): boolean {
    const [field, now] = [prompt.current, offered.value];
    const text = now?.items[at]?.text;
    if (!field || !now || text === undefined || text.trim() === now.replaces) return false;
    const end = field.selectionStart;
    if (field.value.slice(0, end) !== now.typed) return false;
    const wholeMention = text.startsWith("@") && !/\/"?$/.test(text);
    field.setRangeText(wholeMention ? `${text} ` : text, end - now.replaces.length, end, "end");
    dismiss();
    typed(field);
    return true;
  }

  /** True if the key was used. */
  function handle(
    { key, shiftKey, ctrlKey, metaKey, repeat }: KeyboardEvent,
    field: HTMLTextAreaElement,
  ): boolean {
    const now = offered.value;
    const step = { ArrowUp: -1, ArrowDown: 1 }[key];
    const [question] = scene.value.approvals;
    if (shiftKey) return false;
    if (step && now) move(step);
    else if (step)
      return (
        !(
          step < 0
            ? field.value.slice(0, field.selectionStart)
            : field.value.slice(field.selectionEnd)
        ).includes("\n") && recall(step)
      );
    else if (key === "Escape" && now) dismiss();
    else if (key === "Escape" && notice.value) notice.value = null;
    else if (key === "Escape" && status.value?.running) stop();
    else if (key === "Tab" && now) void caughtUp().then(accept);
    else if (key !== "Enter") return false;
    else if (repeat) return true;
    else if ((ctrlKey || metaKey) && question?.options[0] && !field.value)
      act("decide", question.id, question.options[0].decision);
    else if (!now || !accept(now.at)) field.form?.requestSubmit();
    return true;
  }

  return (
    <form
      class="composer"
      onSubmit={(event) => {
        event.preventDefault();
        dismiss();
        sendDraft(attachedFile.value).catch(fail);
      }}
    >
      <CompletionList onPick={accept} />
      <Chips />
      <textarea
        ref={prompt}
        id="prompt"
        rows={1}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls="completions"
        aria-activedescendant={offered.value ? `completion-${offered.value.at}` : undefined}
        placeholder={status.value?.running ? "Queue a message…" : "Ask Tare, or type / or @"}
        value={draft.value}
        onInput={({ currentTarget }) => typed(currentTarget)}
        onPaste={onPaste}
        onBlur={dismiss}
        onKeyDown={(event) => {
          if (isOurs(event) && handle(event, event.currentTarget)) event.preventDefault();
        }}
      />
      <Controls />
    </form>
  );
}
