import { setTimeout as sleep } from "node:timers/promises";

/** Far beyond what any step takes on a loaded machine, so it only ends a wait that is truly stuck. */
export const PATIENCE_MS = 60_000;

const POLL_INTERVAL_MS = 10;

type Found<T> = T | undefined | false;

/** Looks until `find` gives something. `what` completes the sentence "Gave up waiting for ...". */
export async function waitFor<T>(
  what: string,
  find: () => Found<T> | Promise<Found<T>>,
  patienceMs = PATIENCE_MS,
): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (;;) {
    const found = await find();
    if (found !== undefined && found !== false) return found;
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what} after ${patienceMs} ms`);
    await sleep(POLL_INTERVAL_MS);
  }
}
