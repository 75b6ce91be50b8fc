/** A diff with line numbers and syntax colour. */

import hljs from "highlight.js/lib/common";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { numbered, tightened, type DiffLine } from "./diffLines";

const LONGEST_COLOURED = 1000;
const RUN = 50;
const FIRST_LINES = 12;
/** A wrapped line goes on under its own start, unless that would leave it no room. */
const DEEPEST_HANG = 8;
const SIGNS: Partial<Record<DiffLine["kind"], string>> = { added: "+", removed: "−" };

/** highlight.js escapes the text. A line may wrap after punctuation, as well as at a space. */
function coloured(text: string, language: string): string {
  return hljs
    .highlight(text, { language, ignoreIllegals: true })
    .value.replace(/<[^>]*>|[.,/([{=]+/g, (found) => (found[0] === "<" ? found : `${found}<wbr>`));
}

function Line({ line, language }: { line: DiffLine; language: string }): JSX.Element {
  const { kind, number, text } = line;
  if (number === undefined) return <div class={`aside ${kind}-line`}>{text}</div>;
  const html = coloured(text, text.length > LONGEST_COLOURED ? "plaintext" : language);
  const indent = Math.min(Math.max(text.search(/[^ ]/), 0), DEEPEST_HANG);
  return (
    <div class={kind}>
      <span class="number">{number}</span>
      <span class="sign">{SIGNS[kind]}</span>
      <code style={{ "--indent": indent }} dangerouslySetInnerHTML={{ __html: html }} />
    </div>
  );
}

/** Until it has come near the view it is plain text, which costs little and can still be copied. */
function Run({
  lines,
  language,
  first,
}: {
  lines: DiffLine[];
  language: string;
  first: boolean;
}): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const [seen, setSeen] = useState(first);
  useLayoutEffect(() => {
    element.current?.addEventListener("contentvisibilityautostatechange", (event) => {
      if (!(event as ContentVisibilityAutoStateChangeEvent).skipped) setSeen(true);
    });
  }, []);
  return (
    <div ref={element} class={first ? "run" : "run later"} style={{ "--lines": lines.length }}>
      {seen
        ? lines.map((line) => <Line line={line} language={language} />)
        : lines.map(({ kind, text }) => `${SIGNS[kind] ?? " "} ${text}\n`).join("")}
    </div>
  );
}

interface Props {
  text: string;
  path: string | null;
  /** `tight` has little context; `brief` also has only the first lines, until the user asks. */
  look: "full" | "tight" | "brief";
}

export function Diff({ text, path, look }: Props): JSX.Element | null {
  const [whole, setWhole] = useState(false);
  return useMemo(() => {
    const lines = look === "full" ? numbered(text) : tightened(numbered(text));
    if (!lines.length) return null;
    const cut = look === "brief" && !whole && lines.length > FIRST_LINES + 2;
    const shown = cut ? lines.slice(0, FIRST_LINES) : lines;
    const ending = path?.split(/[./\\]/).at(-1) ?? "";
    const language = hljs.getLanguage(ending) ? ending : "plaintext";
    const digits = String(shown.reduce((top, { number = 0 }) => Math.max(top, number), 0)).length;
    return (
      <div class={`diff ${look}`} style={{ "--digits": digits }}>
        {Array.from({ length: Math.ceil(shown.length / RUN) }, (_, at) => (
          <Run lines={shown.slice(at * RUN, (at + 1) * RUN)} language={language} first={at === 0} />
        ))}
        {cut && (
          <button class="link" onClick={() => setWhole(true)}>
            Show {lines.length - shown.length} more lines
          </button>
        )}
      </div>
    );
  }, [text, path, look, whole]);
}
