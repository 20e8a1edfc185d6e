import { formatList } from "../../reports/format.js";

/** What `holdfast preflight` has found so far. Each is a sentence or two for the operator. */
export class Findings {
  /** The move would fail, or lose something. */
  readonly blockers: string[] = [];
  readonly differences: string[] = [];
  /** What it could not check. */
  readonly unseen: string[] = [];
}

const MAX_NAMED = 5;

/** Adds a finding that ends with the first few of the names, unless there are none. */
export function noteAny(list: string[], names: readonly string[], words: string): void {
  if (names.length > 0) list.push(`${words} ${formatList(names.slice(0, MAX_NAMED), names.length)}.`);
}
