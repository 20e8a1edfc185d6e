/** Keeps a peer that makes the same mistake again and again, or a busy framework, from flooding the log. */

import { getOrAdd } from "../collections/sets.js";

export const WINDOW_MS = 60_000;

/** Enough to show what one peer is doing wrong. */
export const MAX_LINES_PER_SUBJECT = 10;

/** A rack that fails should have every agent named, but a peer can make up subjects without end. */
export const MAX_WARNINGS_PER_KIND = 1000;

/** Lines about tasks and sandboxes. A large deployment is told in full, and one framework leaves room for others. */
export const MAX_WORK_LINES_PER_FRAMEWORK = 500;
export const MAX_WORK_LINES_PER_KIND = 2000;
const ABOUT_WORK = /^(Task|Sandbox) /;

/** Room for each agent of a very large cluster to be named in one window. */
const MAX_SUBJECTS = 50_000;

/** The code has far fewer kinds of line than this, unless a peer's text gets in front of the colon. */
const MAX_KINDS = 500;

const MAX_KEY_LENGTH = 200;

/** The fields that say whom a line is about, the likeliest culprit first. */
const SUBJECT_FIELDS = [
  "from",
  "pid",
  "remoteAddress",
  "source",
  "address",
  "principal",
  "change",
  "framework",
  "agent",
  "role",
  "name",
];

export type Fields = Readonly<Record<string, unknown>>;

/** A line's kind is its text up to the first colon. What follows that is detail. */
export class Repeats {
  private readonly kinds = new Map<string, { written: number; leftOut: number; readonly isWork: boolean }>();
  private readonly subjects = new Map<string, number>();

  /** @param report Told, when a window ends, how many lines of each kind were left out. */
  constructor(private readonly report: (kind: string, leftOut: number) => void) {}

  admits(message: string, fields: Fields, isWarning: boolean): boolean {
    if (this.kinds.size === 0) setTimeout(() => this.endWindow(), WINDOW_MS).unref();
    const colon = message.indexOf(":");
    const headline = message.slice(0, colon < 0 ? MAX_KEY_LENGTH : Math.min(colon, MAX_KEY_LENGTH));
    const kind = this.kinds.has(headline) || this.kinds.size < MAX_KINDS ? headline : "Other";
    const counts = getOrAdd(this.kinds, kind, () => ({
      written: 0,
      leftOut: 0,
      isWork: ABOUT_WORK.test(kind),
    }));
    const { isWork } = counts;

    const most = isWork ? MAX_WORK_LINES_PER_KIND : isWarning ? MAX_WARNINGS_PER_KIND : MAX_SUBJECTS;
    // First, since in a busy cluster nearly every line ends here.
    if (counts.written >= most) return leaveOut(counts);
    const named = isWork ? [fields.framework] : SUBJECT_FIELDS.flatMap((name) => fields[name] ?? []);
    const subject = `${kind}\n${String(isWarning ? named[0] : named).slice(0, MAX_KEY_LENGTH)}`;
    const written = this.subjects.get(subject) ?? 0;
    if (written >= (isWork ? MAX_WORK_LINES_PER_FRAMEWORK : MAX_LINES_PER_SUBJECT)) return leaveOut(counts);
    counts.written++;
    if (this.subjects.size < MAX_SUBJECTS) this.subjects.set(subject, written + 1);
    return true;
  }

  endWindow(): void {
    const ended = [...this.kinds];
    this.kinds.clear();
    this.subjects.clear();
    for (const [kind, { leftOut }] of ended) if (leftOut > 0) this.report(kind, leftOut);
  }
}

function leaveOut(counts: { leftOut: number }): false {
  counts.leftOut++;
  return false;
}
