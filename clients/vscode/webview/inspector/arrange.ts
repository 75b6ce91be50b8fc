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
  const rows = blocks.filter((row) => {
    if (showing === "suggested" && !advice.has(row.id)) return false;
    if (showing === (row.state === "included" ? "withheld" : "sent")) return false;
    const text = `${row.id} ${row.role} ${row.kind} ${row.label} ${row.tag}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  // By full weight, so that a row stays under the pointer when it is excluded.
  if (order === "weight") return rows.sort((a, b) => b.tokens - a.tokens).map(line);

  return sections.flatMap((total): Line[] => {
    const own = rows.filter(({ section }) => section === total.id).map(line);
    if (!own.length) return [];
    const open = narrowed || !folded.has(total.id as Section);
    const groups = total.id === "tools" && !narrowed ? servers.map((server) => ({ server })) : [];
    return [{ total, open }, ...groups, ...(open ? own : [])];
  });
}
