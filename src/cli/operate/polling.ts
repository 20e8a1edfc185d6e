import { setTimeout as sleep } from "node:timers/promises";
import { mayPass } from "../../client/retry.js";
import { tell } from "../command.js";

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
