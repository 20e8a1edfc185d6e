import { setTimeout as sleep } from "node:timers/promises";
import { mayPass } from "../../client/retry.js";
import { flag, optional } from "../../flags/table.js";
import { boolean, duration, refine } from "../../flags/values.js";
import { MAX_TIMEOUT_MS } from "../../system/clock.js";
import { tell } from "../command.js";
import { Exit } from "./exit.js";

const MIN_PAUSE_MS = 50;
const MAX_PAUSE_MS = 2000;

/** What one look found: the end, something new, or nothing. */
export type Progress = "done" | "moved" | "idle";

/** Looks until it is done, less often while nothing moves, and through an election or a restart of the master. */
export async function poll(look: () => Promise<Progress>): Promise<void> {
  let hasWarned = false;
  for (let pauseMs = MIN_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
    try {
      const progress = await look();
      if (progress === "done") return;
      if (progress === "moved") pauseMs = MIN_PAUSE_MS;
      hasWarned = false;
    } catch (error) {
      if (!mayPass(error)) throw error;
      if (!hasWarned) tell(`${error.message.replace(/\.$/, "")}. Trying again.`);
      hasWarned = true;
    }
    await sleep(pauseMs);
  }
}

export const WAITING = {
  wait: flag("wait", boolean, "false", "Wait for it to finish, and say what is left."),
  timeoutMs: optional(
    "timeout",
    refine(duration, (ms) => ms <= MAX_TIMEOUT_MS, "expected at most 24days"),
    "Wait, but no longer than this. What was begun goes on.",
  ),
};

/** Says what is left whenever that changes, until `look` gives nothing. */
export async function waitForRest(
  timeoutMs: number | undefined,
  ifTimedOut: string,
  look: () => Promise<string | undefined>,
): Promise<void> {
  let told = "";
  const waiting = poll(async () => {
    const left = await look();
    if (left === undefined) return "done";
    if (left && left !== told) tell(left);
    told = left;
    return "idle";
  });
  if (timeoutMs === undefined) return waiting;
  const giveUp = () => Promise.reject(new Exit("timedOut", ifTimedOut));
  return Promise.race([waiting, sleep(timeoutMs).then(giveUp)]);
}
