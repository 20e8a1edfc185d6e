/** The work of one scheduler, or of the operators: done in order, and a share in each turn, so that it stalls nobody. */

import type { Deadline } from "../../collections/timers.js";
import type { Outcome, Ticket } from "../inputs.js";

/** Work that yields when it has used up its share of a turn. */
export type Steps<Result = void> = Generator<void, Result>;

export interface Job extends Ticket {
  readonly steps: Steps<Outcome>;
  /** About how much memory it holds. */
  readonly bytes: number;
}

/** Jobs that are done in order. It is not a record, so the protocol writes it directly. */
export class Lane {
  current: Job | undefined;
  /** Oldest first. Jobs that would do the same have the same key. */
  readonly waiting = new Map<Job | string, Job>();
  bytes = 0;
  /** Nothing is done while its scheduler is behind with reading. */
  isPaused = false;
  /** What is left of its share of this turn, in units of `Turn.load`. */
  turn = -1;
  allowance = 0;
  /** While a job runs: the turn's load at which it must yield. */
  yieldAt = 0;

  clear(): void {
    this.current = undefined;
    this.waiting.clear();
    this.bytes = 0;
  }
}

/** What the protocol remembers of its exchanges with a scheduler. None of it is stored. */
export class SchedulerContact {
  /** Runs while the framework is away, and removes it. */
  absenceTimer: Deadline | undefined;
  /** Runs while it may have offers, and looks for those that are overdue. */
  offerWatch: Deadline | undefined;
  /** When its agents were last sent new settings. */
  announcedMs = Number.NEGATIVE_INFINITY;
  readonly calls = new Lane();
  /** Answers to reconciliations. They wait for the reader, and calls do not wait for them. */
  readonly answers = new Lane();
}
