/**
 * Work that can come for thousands of agents at once is spread over turns, so that the master keeps answering.
 * A job must be safe to do late: it checks that it is still wanted, and nothing is freed by its waiting.
 */

import type { State } from "../model/state.js";

/** In units of `Turn.load`. About 15 ms, with the encoding of its writes and effects. */
const DEFAULT_SLICE_SIZE = 1200;

type Job = () => void;

/** Does the job now if this turn has room and none is waiting. Otherwise it replaces any of the same subject. */
export function soon(state: State, subject: object, job: Job): void {
  if (hasRoom(state)) {
    state.turn.hasBegunSlice = true;
    job();
  } else later(state, subject, job);
}

/** Visits as many items now as this turn has room for, and the rest in the backlog. Each counts as an effect. */
export function eachSoon<Item>(state: State, items: Iterable<Item>, visit: (item: Item) => void): void {
  const iterator = items[Symbol.iterator]();
  let next = iterator.next();
  const visitNext = () => {
    if (next.done) return;
    visit(next.value);
    state.turn.effort++;
    next = iterator.next();
  };
  const goOn = () => {
    while (!next.done && hasRoom(state)) visitNext();
    if (next.done) return;
    later(state, iterator, () => {
      visitNext();
      goOn();
    });
  };
  goOn();
}

function hasRoom(state: State): boolean {
  return state.backlog.size === 0 && state.turn.load < sliceSize(state);
}

/** Leaves the job for the end of this turn at the earliest. */
export function later({ backlog }: State, subject: object, job: Job): void {
  backlog.set(subject, job);
}

/** For when what comes next must not overtake the subject's job. */
export function finishJobOf({ backlog }: State, subject: object): void {
  const job = backlog.size > 0 ? backlog.get(subject) : undefined;
  if (!job) return;
  backlog.delete(subject);
  job();
}

/** Each turn does one slice, however busy its inputs have kept it. The jobs that it did at once count as that. */
export function workOffBacklog(state: State): void {
  if (state.turn.hasBegunSlice) return;
  const limit = state.turn.load + sliceSize(state);
  for (const subject of state.backlog.keys()) {
    finishJobOf(state, subject);
    if (state.turn.load >= limit) return;
  }
}

function sliceSize({ config }: State): number {
  return config.sliceSize ?? DEFAULT_SLICE_SIZE;
}
