/** The inspector's list: filtered, and either under section headings or sorted by weight. */

import type { Inspection, Row, Section, Total } from "../../shared/protocol";

export type Order = "request" | "weight";
export type Showing = "all" | "sent" | "withheld" | "suggested";
export type Line =
  { row: Row; advice?: string } | { total: Total; open: boolean } | { server: Total };

export interface Arrangement {
  filter: string;
  showing: Showing;
  order: Order;
  folded: ReadonlySet<Section>;
}

export function arrange(
  { blocks, sections, servers, suggestions }: Inspection,
  { filter, showing, order, folded }: Arrangement,
): Line[] {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const narrowed = words.length > 0 || showing !== "all";
  const advice = new Map(suggestions.map(({ blockId, reason }) => [blockId, reason]));
  const line = (row: Row): Line => ({ row, advice: advice.get(row.id) });
  function shown(id: string, sent: boolean, text: string): boolean {
    if (showing === "suggested" && !advice.has(id)) return false;
    if (showing === (sent ? "withheld" : "sent")) return false;
    return words.every((word) => text.toLowerCase().includes(word));
  }
  const rows = blocks.filter(({ id, state, role, kind, label, tag }) =>
    shown(id, state === "included", `${id} ${role} ${kind} ${label} ${tag}`),
  );
  const groups = servers
    .filter(({ id, sentTokens, label }) => shown(id, sentTokens > 0, label))
    .map((server) => ({ server }));
  // By full weight, so that a row stays under the pointer when it is excluded.
  if (order === "weight") return rows.sort((a, b) => b.tokens - a.tokens).map(line);

  return sections.flatMap((total): Line[] => {
    const own = rows.filter(({ section }) => section === total.id).map(line);
    // Last, or a server's row would read as a heading over Tare's own tools.
    const last = total.id === "tools" ? groups : [];
    if (!own.length && !last.length) return [];
    const open = narrowed || !folded.has(total.id as Section);
    return [{ total, open }, ...(open ? own : []), ...last];
  });
}
