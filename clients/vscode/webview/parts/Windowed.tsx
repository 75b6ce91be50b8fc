/** A long list of which only the chunks near the viewport are in the page. */

import type { ComponentChildren, JSX, RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

const CHUNK = 30;

interface Props<T> {
  items: readonly T[];
  scroller: RefObject<HTMLElement | null>;
  /** The height of a row that has never been drawn. */
  estimate: number;
  /** Rows that are drawn wherever the viewport is. */
  held: number[];
  row: (item: T, index: number) => ComponentChildren;
}

function Chunk<T>({
  items,
  scroller,
  estimate,
  held,
  row,
  start,
}: Props<T> & { start: number }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const height = useRef<number | null>(null);
  const [near, setNear] = useState(false);
  const end = Math.min(start + CHUNK, items.length);
  const drawn = near || held.some((index) => index >= start && index < end);

  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        const entry = entries.at(-1);
        if (!entry) return;
        // A hidden view has no heights, and a row that is dropped takes the focus with it.
        if (entry.boundingClientRect.height === 0) return;
        if (entry.target.firstChild) height.current = entry.boundingClientRect.height;
        setNear(entry.isIntersecting || entry.target.contains(document.activeElement));
      },
      { root: scroller.current, rootMargin: "900px 0px" },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [scroller]);

  return (
    <div
      ref={element}
      role="presentation"
      class={drawn ? undefined : "gap"}
      style={{ height: drawn ? "" : `${height.current ?? (end - start) * estimate}px` }}
    >
      {drawn && items.slice(start, end).map((item, offset) => row(item, start + offset))}
    </div>
  );
}

export function Windowed<T>(props: Props<T>): JSX.Element {
  const chunks = Array.from({ length: Math.ceil(props.items.length / CHUNK) }, (_, at) => (
    <Chunk key={at} {...props} start={at * CHUNK} />
  ));
  return <>{chunks}</>;
}
