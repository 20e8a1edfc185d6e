/** What a run measures, and the table that shows it. */
const ROWS = {
  tasksPerSecond: { label: "Tasks a second", unit: "", atLeast: 3 },
  cpuMicrosPerTask: { label: "Master CPU per task", unit: " µs", atMost: 1 / 4 },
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

/** In Markdown: the median of the runs with their range, and beside a stock master's, the ratio and its aim. */
export function formatTable(runs: readonly Figures[], stockRuns: readonly Figures[]): string {
  const isCompared = stockRuns.length > 0;
  const names = (Object.keys(ROWS) as Name[]).filter((name) => runs[0]?.[name] !== undefined);
  const rows = names.map((name) => {
    const [own, stock] = [
      runs.flatMap((run) => run[name] ?? []),
      stockRuns.flatMap((run) => run[name] ?? []),
    ];
    const comparison = isCompared ? [spread(name, stock), ...verdict(name, median(own) / median(stock))] : [];
    return [ROWS[name].label, spread(name, own), ...comparison];
  });
  const header = ["", "Master", ...(isCompared ? ["Stock master", "Ratio", "Aim"] : [])];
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

function verdict(name: Name, ratio: number): string[] {
  const row = ROWS[name];
  if (!("atLeast" in row || "atMost" in row)) return [round(ratio), ""];
  const [aim, isMet] =
    "atLeast" in row
      ? [`≥ ${row.atLeast}`, ratio >= row.atLeast]
      : [`≤ ${round(row.atMost)}`, ratio <= row.atMost];
  return [round(ratio), `${aim}, ${isMet ? "met" : "MISSED"}`];
}
