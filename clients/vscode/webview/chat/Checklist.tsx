import type { JSX } from "preact";
import { classes, Icon } from "../parts/buttons";

/** The agent's checklist, folded to the step at hand. */
export function Checklist({ text }: { text: string }): JSX.Element {
  const steps = text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const [, mark, words = line] = /^\s*[-*] \[(.)\] (.*)/.exec(line) ?? [];
      return { words, done: mark === "x", started: words.endsWith("(in progress)") };
    });
  const left = steps.filter(({ done }) => !done);
  const next = left.find(({ started }) => started) ?? left[0];
  return (
    <details class="checklist">
      <summary>
        <Icon name="checklist" />
        <span class="label">{next?.words ?? "All done"}</span>
        <span class="muted">
          {steps.length - left.length}/{steps.length}
        </span>
      </summary>
      <ul>
        {steps.map(({ words, done, started }) => (
          <li class={classes("step", { done })}>
            <Icon name={done ? "pass-filled" : started ? "record" : "circle-large"} />
            <span>{words}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}
