/** Everything that these commands print goes through here, so that no name can carry an escape to the terminal. */
import { printable } from "../../log/readable.js";
import { formatList } from "../../reports/format.js";

const MAX_NAMED = 10;

export function print(...lines: readonly string[]): void {
  printLines(lines);
}

function printLines(lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

/** What `printable` adds is JSON's own kind of escape, so the value is unchanged. */
export function printJson(value: unknown): void {
  printLines(JSON.stringify(value, undefined, 2).split("\n"));
}

/** Headings, each with how to fill its cell. Columns that are empty in every row are left out. */
export type Columns<Row> = Readonly<Record<string, (row: Row) => string | undefined>>;

export function printTable<Row>(columns: Columns<Row>, rows: readonly Row[]): void {
  const filled = Object.entries(columns)
    .map(([heading, cellOf]) => [heading, ...rows.map((row) => printable(cellOf(row) ?? ""))])
    .filter((cells) => cells.some((cell, index) => index > 0 && cell !== ""));
  const widths = filled.map((cells) => cells.reduce((widest, cell) => Math.max(widest, cell.length), 0));
  const lineAt = (index: number) =>
    filled.map((cells, column) => (cells[index] || "-").padEnd(widths[column] ?? 0)).join("  ");
  printLines(Array.from({ length: rows.length + 1 }, (_, index) => lineAt(index).trimEnd()));
}

/** JSON, or a table, or the words for having no rows. */
export function printRows<Row>(
  rows: readonly Row[],
  json: boolean,
  none: string,
  columns: Columns<Row>,
): void {
  if (json) printJson(rows);
  else if (rows.length === 0) print(none);
  else printTable(columns, rows);
}

/** Names the first few, and counts the rest. */
export function nameSome<Row>(rows: readonly Row[], nameOf: (row: Row) => string): string {
  return formatList(rows.slice(0, MAX_NAMED).map(nameOf), rows.length);
}

/** What a change did: the ids for a script, or a sentence. */
export function report({ json }: { json: boolean }, ids: object, sentence: string): void {
  if (json) printJson(ids);
  else print(sentence);
}
