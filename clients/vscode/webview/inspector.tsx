import { render, type JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { isDirect } from "../shared/bridge";
import type { Inspection } from "../shared/protocol";
import { connect, listen, scene } from "./host";
import { Blocks } from "./inspector/Blocks";
import { Chart } from "./inspector/Chart";
import { Overview, Remarks, Suggestions } from "./inspector/Overview";
import { calls, chosen, forecast, inspection, pointed, select, subject } from "./inspector/state";
import { useSteady } from "./inspector/steady";
import { Treemap } from "./inspector/Treemap";
import { Editor } from "./parts/Editor";
import { Notice } from "./parts/Notice";
import { Question } from "./parts/Question";
import { Setup } from "./parts/Setup";
import "./styles/inspector.css";

const HOW_IT_WORKS = "Click a row to stop sending it, and again to bring it back.";

function focusRows(): void {
  document.querySelector<HTMLElement>(".rows")?.focus({ preventScroll: true });
}

function ForecastBar({ footer }: { footer: string }): JSX.Element {
  const ids = [...chosen.value];
  return (
    <footer>
      <div class="forecast" aria-live="polite">
        <strong class="label">{subject.value?.title ?? HOW_IT_WORKS}</strong>
        <span class={subject.value ? "figures" : "muted"}>
          {subject.value ? forecast.value : `So far: ${footer}`}
        </span>
      </div>
      {ids.length > 0 && (
        <div class="buttons">
          <button class="primary" onClick={() => select("exclude", ids)}>
            Exclude
          </button>
          <button class="secondary" onClick={() => select("include", ids)}>
            Include
          </button>
          <button class="secondary" onClick={() => (chosen.value = new Set())}>
            Clear
          </button>
        </div>
      )}
    </footer>
  );
}

/** Side by side where there is room, and otherwise one at a time. */
function Pictures({ of }: { of: Inspection }): JSX.Element {
  const [second, setSecond] = useState(false);
  const past = calls.value;
  const hasCalls = past.length > 0;
  // Thousands of bars, which a clicked row must not wait for.
  const chart = useMemo(() => <Chart calls={past} />, [past]);
  return (
    <div class="pictures" data-front={second && hasCalls ? "chart" : "treemap"}>
      <Treemap of={of} />
      {chart}
      {hasCalls && (
        <button class="link turn-over" onClick={() => setSecond(!second)}>
          {second ? "Show the weight" : "Show past calls"}
        </button>
      )}
    </div>
  );
}

function Inspector(): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const { phase, approvals, sessionId } = scene.value;
  const question = approvals.find(isDirect);
  // A click on a row of the session that was left would change this one's block of that number.
  const current = phase.kind === "ready" && inspection.value?.sessionId === sessionId;
  const shown = current ? inspection.value : null;
  const { forget, ...steady } = useSteady(scroller, shown);
  useLayoutEffect(() => {
    if (document.hasFocus() && !document.querySelector("textarea:focus")) focusRows();
  }, [shown === null]);
  return (
    <main data-phase={phase.kind}>
      {shown ? (
        <div
          ref={scroller}
          class="scroller"
          {...steady}
          onPointerLeave={() => {
            forget();
            pointed.value = null;
          }}
        >
          <div class="sheet">
            <Overview of={shown} />
            <Pictures of={shown} />
            <Suggestions of={shown} />
            <Blocks scroller={scroller} />
          </div>
        </div>
      ) : (
        <Setup phase={phase} />
      )}
      <Editor />
      {shown && <Remarks of={shown} />}
      {question && <Question key={question.id} approval={question} />}
      <Notice />
      {shown && <ForecastBar footer={shown.footer} />}
    </main>
  );
}

listen(({ type }) => {
  if (type === "focus") focusRows();
});
render(<Inspector />, document.body);
connect();
