/** Amounts and times as people read them, the same at a terminal and in the console. */
import type { Amounts, TaskRow } from "./shapes.js";

export interface Explanation {
  /** A few words, for a table. */
  readonly title: string;
  /** What is behind it, and what would change it. */
  readonly detail: string;
}

/** Mesos counts these in megabytes. */
const SIZED = new Set(["mem", "disk"]);
const SIZE_UNITS = ["MB", "GB", "TB", "PB"];
const USUAL_ORDER = ["cpus", "mem", "disk", "gpus", "ports"];

const TIME_UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

export function formatCount(count: number, maximumFractionDigits = 3): string {
  return count.toLocaleString("en-US", { maximumFractionDigits });
}

/** `1 agent`, `1,200 agents` */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatAmount(name: string, amount: number): string {
  if (!SIZED.has(name) || amount === 0) return formatCount(amount);
  const step = Math.min(Math.max(0, Math.floor(Math.log2(amount) / 10)), SIZE_UNITS.length - 1);
  return `${formatCount(amount / 1024 ** step, step === 0 ? 3 : 2)} ${SIZE_UNITS[step]}`;
}

/** A part and its whole, which read alike only if they are equal. */
export function formatShare(name: string, part: number, whole: number): [string, string] {
  const rounded: [string, string] = [formatAmount(name, part), formatAmount(name, whole)];
  return rounded[0] === rounded[1] && part !== whole && SIZED.has(name)
    ? [`${formatCount(part)} MB`, `${formatCount(whole)} MB`]
    : rounded;
}

/** One long name must not push all else off the screen. Names often differ only at their ends, so the middle goes. */
export function shortened(name: string, most = 48): string {
  return name.length > most ? `${name.slice(0, most / 2 - 3)}...${name.slice(-most / 2)}` : name;
}

/** Enough of an agent's id to tell it from another with its hostname: `a487-S12`. */
export function shortId(id: string): string {
  return id.replace(/^([\da-f]{4})[\da-f-]{32}(?=-)/, "$1");
}

/** The usual resources first, and then the others by name. */
export function inUsualOrder<Value>(byName: Readonly<Record<string, Value>>): [string, Value][] {
  const rank = (name: string) =>
    USUAL_ORDER.includes(name) ? USUAL_ORDER.indexOf(name) : USUAL_ORDER.length;
  return Object.entries(byName).sort(([a], [b]) => rank(a) - rank(b) || (a < b ? -1 : 1));
}

/** `cpus 1.5, mem 2 GB` */
export function formatAmounts(amounts: Amounts): string {
  return inUsualOrder(amounts)
    .map(([name, amount]) => `${name} ${formatAmount(name, amount)}`)
    .join(", ");
}

/** Two units, as in `3h 5m` or `1d 45m`. A time that has passed is `0s`. */
export function formatDuration(seconds: number): string {
  let left = Math.max(0, Math.floor(seconds));
  const parts = TIME_UNITS.map(([unit, size]) => {
    const count = Math.floor(left / size);
    left %= size;
    return { count, unit };
  });
  const first = parts.findIndex(({ count }) => count > 0);
  const shown =
    first === -1
      ? []
      : parts
          .slice(first, first + (first === 0 ? 3 : 2))
          .filter(({ count }) => count > 0)
          .slice(0, 2);
  return shown.map(({ count, unit }) => `${count}${unit}`).join(" ") || "0s";
}

/** The first few names, and how many more there are: `a, b and 3 more`. */
export function formatList(names: readonly string[], total = names.length): string {
  const parts = total > names.length ? [...names, `${formatCount(total - names.length)} more`] : names;
  return parts.length < 2 ? parts.join("") : `${parts.slice(0, -1).join(", ")} and ${parts.at(-1)}`;
}

/** `TASK_GONE_BY_OPERATOR` reads as `gone by operator`. */
export function formatState(state: string): string {
  return state
    .replace(/^(TASK|REASON|SOURCE)_/, "")
    .replaceAll("_", " ")
    .toLowerCase();
}

/** How many there are in each state, the most first: `8 connected, 1 unreachable`. */
export function formatCounts(counts: Readonly<Partial<Record<string, number>>>): string {
  const parts = Object.entries(counts)
    .sort(([, a = 0], [, b = 0]) => b - a)
    .map(([state, count = 0]) => `${formatCount(count)} ${formatState(state)}`);
  return parts.join(", ") || "none";
}

/** Seconds since the epoch, in UTC, as the master's log has them. */
export function formatTime(seconds: number): string {
  const date = new Date(seconds * 1000);
  return Number.isNaN(date.getTime()) ? "" : `${date.toISOString().replace("T", " ").slice(0, -5)} UTC`;
}

/** `80, 31000-31002` */
export function formatPorts(ports: TaskRow["ports"]): string {
  return ports.map(({ begin, end }) => (begin === end ? begin : `${begin}-${end}`)).join(", ");
}

export function formatLabel({ key, value }: TaskRow["labels"][number]): string {
  return value === undefined ? key : `${key}=${value}`;
}
