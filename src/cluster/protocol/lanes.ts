/** Runs the jobs in lanes. */

import { ACCEPTED, type Outcome, refuse } from "../inputs.js";
import type { Job, Lane, Steps } from "../model/lane.js";
import type { Framework } from "../model/records.js";
import type { State } from "../model/state.js";

/** In units of `Turn.load`: some 400 launches, or 30 ms. Lanes that have work left over divide it among them. */
const DEFAULT_LANE_SHARE = 2400;

/** Twice the largest call. */
const MAX_LANE_BYTES = 128 * 1024 * 1024;

/** What the smallest job holds, with the request that waits for it. */
const JOB_BYTES = 1024;

const BUSY = refuse(
  "busy",
  `${MAX_LANE_BYTES / 2 ** 20} MiB of earlier calls are waiting. Wait for their answers, and send this one again`,
);

/**
 * Begins the job now if it is the only one. Without a ticket, the outcome is that of the whole job.
 * @param key A job is dropped if one with this key has yet to begin.
 */
export function enterLane(
  state: State,
  lane: Lane,
  steps: Steps<Outcome>,
  bytes: number,
  key?: string,
): Outcome {
  if (key !== undefined && lane.waiting.has(key)) return ACCEPTED;
  const job: Job = { steps, bytes: JOB_BYTES + bytes, outcome: undefined };
  if (lane.bytes > 0 && lane.bytes + job.bytes > MAX_LANE_BYTES) return BUSY;
  const isAlone = lane.bytes === 0;
  lane.bytes += job.bytes;
  if (isAlone && mayProceed(state, lane)) proceed(state, lane, job);
  else lane.waiting.set(key ?? job, job);
  if (job.outcome) return job.outcome;
  if (!lane.isHeld) state.busyLanes.add(lane);
  return { status: "accepted", ticket: job };
}

/** For a job to ask after each step. `effort` is what the step cost beyond its writes and effects. */
export function mustYield({ turn }: State, lane: Lane, effort = 1): boolean {
  turn.effort += effort;
  return turn.load >= lane.yieldAt;
}

export function workOffLanes(state: State): void {
  for (const lane of state.busyLanes) {
    if (lane.current && mayProceed(state, lane)) proceed(state, lane, lane.current);
    for (const [key, job] of lane.waiting) {
      if (lane.current || !mayProceed(state, lane)) break;
      lane.waiting.delete(key);
      proceed(state, lane, job);
    }
    if (lane.bytes === 0 || lane.isHeld) state.busyLanes.delete(lane);
  }
}

export function setReaderPace(state: State, { contact: { answers } }: Framework, isBehind: boolean): void {
  answers.isHeld = isBehind;
  if (!isBehind && answers.bytes > 0) state.busyLanes.add(answers);
}

function mayProceed(state: State, lane: Lane): boolean {
  if (lane.turn !== state.turn.number) {
    lane.turn = state.turn.number;
    lane.allowance = (state.config.laneShare ?? DEFAULT_LANE_SHARE) / Math.max(1, state.busyLanes.size);
  }
  return lane.allowance >= 0 && !lane.isHeld;
}

function proceed({ turn }: State, lane: Lane, job: Job): void {
  lane.yieldAt = turn.load + lane.allowance;
  const { done, value } = job.steps.next();
  lane.allowance = lane.yieldAt - turn.load - 1;
  lane.current = done ? undefined : job;
  if (!done) return;
  job.outcome = value;
  lane.bytes -= job.bytes;
}

/** Has a reconciliation answered as its scheduler reads. Repeats of one that has yet to begin are merged. */
export function answerInTurn(
  state: State,
  { contact }: Framework,
  question: string,
  answers: Steps,
): Outcome {
  function* steps(): Steps<Outcome> {
    yield* answers;
    return ACCEPTED;
  }
  const outcome = enterLane(state, contact.answers, steps(), 2 * question.length, question);
  return "message" in outcome ? outcome : ACCEPTED;
}
