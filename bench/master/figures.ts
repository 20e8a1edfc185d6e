/** What a run measures, and the table that shows it. */
const ROWS = {
  tasksPerSecond: { label: "Tasks a second", unit: "", atLeast: 3 },
  cpuMicrosPerTask: { label: "Master CPU per task", unit: " µs", atMost: 1 / 4 },
  firstPerSecond: { label: "Tasks a second, just after the start", unit: "", atLeast: 3 },
  firstCpuMicros: { label: "CPU per task, just after the start", unit: " µs", atMost: 1 / 4 },
  endCpuMicros: { label: "CPU per task's end", unit: " µs" },
  offersPerSecond: { label: "Offers a second", unit: "", atMost: 1.2 },
  cpuPercent: { label: "Master CPU", unit: " % of a core", atMost: 1 / 2 },
  fewestOffers: { label: "Fewest offers to one framework", unit: "" },
  newcomerMs: { label: "A newcomer's first offer", unit: " ms" },
  reofferMs: { label: "Freed resources offered again", unit: " ms" },
  stateMs: { label: "/state", unit: " ms", atMost: 1 },
  stallMs: { label: "Longest stall during /state", unit: " ms", atMost: 1 / 5 },
  registerMs: { label: "Registering every agent", unit: " ms", atMost: 1.5 },
  restartMs: { label: "Restart until every agent is back", unit: " ms", atMost: 1.5 },
  electionMs: { label: "Kill until the election", unit: " ms" },
  takeOverMs: { label: "Election until the first offer", unit: " ms" },
  backMs: { label: "Election until every agent is back", unit: " ms" },
  firstOfferMs: { label: "Restarted at once: kill until the first offer", unit: " ms" },
  firstHealthMs: { label: "Start until /health answers", unit: " ms" },
  recoveredMs: { label: "Start until recovered", unit: " ms" },
  healthMs: { label: "Slowest /health meanwhile", unit: " ms" },
  peakMegabytes: { label: "Peak memory", unit: " MiB", atMost: 2 / 3 },
} as const;

type Name = keyof typeof ROWS;

export type Figures = Readonly<Partial<Record<Name, number>>>;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export const round = (value: number) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

/** In Markdown: for each master the median of its runs with their range, and beside a stock master's, the ratio. */
export function formatTable(masters: readonly (readonly Figures[])[], stockRuns: readonly Figures[]): string {
  const isCompared = stockRuns.length > 0;
  const names = (Object.keys(ROWS) as Name[]).filter((name) => masters[0]?.[0]?.[name] !== undefined);
  const rows = names.map((name) => {
    const valuesIn = (runs: readonly Figures[]) => runs.flatMap((run) => run[name] ?? []);
    const stock = valuesIn(stockRuns);
    const own = masters.map(valuesIn);
    const ratios = own.map((values) => median(values) / median(stock));
    const comparison = isCompared
      ? [spread(name, stock), ratios.map(round).join(", "), verdict(name, ratios)]
      : [];
    return [ROWS[name].label, ...own.map((values) => spread(name, values)), ...comparison];
  });
  const titles = masters.map((_, index) => (masters.length > 1 ? `Master ${index + 1}` : "Master"));
  const header = ["", ...titles, ...(isCompared ? ["Stock master", "Ratio", "Aim"] : [])];
  const widths = header.map((title, column) =>
    Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  const line = (cells: string[]) =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`;
  return [header, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}

function spread(name: Name, values: readonly number[]): string {
  const range = values.length > 1 ? ` (${round(Math.min(...values))}–${round(Math.max(...values))})` : "";
  return `${round(median(values))}${ROWS[name].unit}${range}`;
}

function verdict(name: Name, ratios: readonly number[]): string {
  const row = ROWS[name];
  const words = (isMet: (ratio: number) => boolean) =>
    ratios.map((ratio) => (isMet(ratio) ? "met" : "MISSED")).join(", ");
  if ("atLeast" in row) return `≥ ${row.atLeast}: ${words((ratio) => ratio >= row.atLeast)}`;
  return "atMost" in row ? `≤ ${round(row.atMost)}: ${words((ratio) => ratio <= row.atMost)}` : "";
}
