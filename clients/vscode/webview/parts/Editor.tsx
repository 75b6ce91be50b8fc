/** A summary, a brief or a rewritten prompt, for the user to change and accept. */

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Editable } from "../../shared/protocol";
import { editable, keep, send } from "../host";

function Dialog({ given }: { given: Editable }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState(given.text);
  const close = (): void => {
    editable.value = null;
  };
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("textarea")?.setSelectionRange(0, 0);
  }, []);

  async function accept(): Promise<void> {
    // Accepting may start a turn, which is answered only when it ends.
    close();
    const answer = await send({ text: `${given.submit}\n${text}` });
    if (answer.unsent) editable.value = { ...given, text, title: answer.error ?? given.title };
  }

  return (
    <dialog
      ref={dialog}
      class="editor"
      aria-label={given.title}
      onCancel={(event) => {
        if (text === given.text) close();
        else event.preventDefault();
      }}
      onClose={close}
    >
      <h2>{given.title}</h2>
      <textarea
        aria-label="Text to accept"
        value={text}
        onInput={({ currentTarget: { value } }) => {
          setText(value);
          keep({ editable: { ...given, text: value } });
        }}
        onKeyDown={(event) => {
          if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) void accept();
        }}
      />
      <div class="buttons">
        <button class="primary" onClick={() => void accept()}>
          Accept
        </button>
        <button class="secondary" onClick={close}>
          Cancel
        </button>
      </div>
    </dialog>
  );
}

export function Editor(): JSX.Element | null {
  return editable.value && <Dialog key={editable.value.text} given={editable.value} />;
}
