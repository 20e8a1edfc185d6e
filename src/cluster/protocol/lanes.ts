/** Runs the jobs in lanes. */

import { batches } from "../../collections/iterables.js";
import { ACCEPTED, type Outcome, refuse } from "../inputs.js";
import type { Job, Lane, Steps } from "../model/lane.js";
import type { Framework } from "../model/records.js";
import type { State } from "../model/state.js";

/** In units of `Turn.load`: about 30 ms of work. Lanes that have work left over divide it among them. */
const DEFAULT_LANE_SHARE = 2400;

const MEBIBYTE = 2 ** 20;

/** For one lane, unless it has only one job, and for all of them. A lane may always have the floor. */
const MAX_BYTES = { floor: 4 * MEBIBYTE, lane: 128 * MEBIBYTE, all: 256 * MEBIBYTE };

/** What a job holds: this with the request that waits for it, and so much for each byte that it was sent in. */
const JOB_BYTES = 1024;
const BYTES_PER_BYTE_SENT = 4;
const BYTES_PER_QUESTION = 30;

const BUSY = refuse(
  "busy",
  "Too many calls are waiting. Wait for the answers to earlier ones, and send this one again",
);

/**
 * Begins the job now if it is the only one. Without a ticket, the outcome is that of the whole job.
 * @param bytes The size that it was sent in.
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
  const job: Job = { steps, bytes: JOB_BYTES + BYTES_PER_BYTE_SENT * bytes, outcome: undefined };
  if (!makeRoom(state, lane, lane.bytes + job.bytes)) return BUSY;
  const isAlone = lane.bytes === 0;
  lane.bytes += job.bytes;
  if (isAlone && mayProceed(state, lane)) proceed(state, lane, job);
  else lane.waiting.set(key ?? job, job);
  if (job.outcome) return job.outcome;
  if (!lane.isPaused) state.busyLanes.add(lane);
  return { status: "accepted", ticket: job };
}

/** Answers that nobody is reading give way: a scheduler asks again when a reconciliation goes unanswered. */
function makeRoom(state: State, lane: Lane, bytes: number): boolean {
  if (bytes <= MAX_BYTES.floor) return true;
  if (lane.bytes > 0 && bytes > MAX_BYTES.lane) return false;
  const lanes = [...state.frameworks.values()]
    .map(({ contact }) => contact.answers)
    .filter(({ isPaused }) => isPaused);
  const others = [...new Set([...lanes, ...state.busyLanes])].filter(
    (other) => other !== lane && other.bytes > MAX_BYTES.floor,
  );
  let taken = others.reduce((sum, other) => sum + other.bytes, 0);
  const isOver = () => taken > 0 && taken + bytes > MAX_BYTES.all;
  for (const other of others) {
    if (!isOver() || !other.isPaused) continue;
    taken -= other.bytes;
    other.clear();
  }
  return !isOver();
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
    if (lane.bytes === 0 || lane.isPaused) state.busyLanes.delete(lane);
  }
}

export function setReaderPace(state: State, { contact: { answers } }: Framework, isBehind: boolean): void {
  answers.isPaused = isBehind;
  if (!isBehind && answers.bytes > 0) state.busyLanes.add(answers);
}

function mayProceed(state: State, lane: Lane): boolean {
  if (lane.turn !== state.turn.number) {
    lane.turn = state.turn.number;
    lane.allowance = (state.config.laneShare ?? DEFAULT_LANE_SHARE) / Math.max(1, state.busyLanes.size);
  }
  return lane.allowance >= 0 && !lane.isPaused;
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

/**
 * Has a reconciliation answered as its scheduler reads. Repeats of one that has yet to begin are merged.
 */
export function* answerInTurn<Question>(
  state: State,
  { contact }: Framework,
  kind: "tasks" | "operations",
  questions: readonly Question[],
  idsOf: (question: Question) => readonly (string | undefined)[],
  answers: Steps,
): Steps<Outcome> {
  let key: string = kind;
  for (const batch of batches(questions, 100)) {
    key += JSON.stringify(batch.map(idsOf));
    if (mustYield(state, contact.calls, batch.length / 20)) yield;
  }
  function* steps(): Steps<Outcome> {
    yield* answers;
    return ACCEPTED;
  }
  const outcome = enterLane(
    state,
    contact.answers,
    steps(),
    key.length + BYTES_PER_QUESTION * questions.length,
    key,
  );
  return "message" in outcome ? outcome : ACCEPTED;
}
