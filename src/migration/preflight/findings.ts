/** What `holdfast preflight` has found so far. Each is a sentence or two for the operator. */
export class Findings {
  /** The move would fail, or lose something. */
  readonly blockers: string[] = [];
  readonly differences: string[] = [];
  /** What it could not check. */
  readonly unseen: string[] = [];
}

const MAX_NAMED = 5;

export function someOf(names: readonly string[]): string {
  const more = names.length - MAX_NAMED;
  return `${names.slice(0, MAX_NAMED).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
