import { setFlagsFromString } from "node:v8";

const FLAGS = [
  // A task that is kept and one that is only passed on are made at the same places in the code. V8 would learn to
  // make both in its old generation, and fill that with garbage.
  "--no-allocation-site-pretenuring",
  // Left alone, V8 lets a heap grow to four times what is live.
  "--heap-growing-percent=100",
  // Otherwise each 64 MB of buffers starts a full collection, however large the heap. Node 24 is the first to have it.
  ...(Number.parseInt(process.versions.v8, 10) >= 13 ? ["--external-memory-accounted-in-global-limit"] : []),
];

/** Sets the V8 flags that keep a master's heap small, less any that Node was started with. */
export function tuneEngine(): void {
  const given = process.execArgv.map(nameOf);
  for (const flag of FLAGS) if (!given.includes(nameOf(flag))) setFlagsFromString(flag);
}

function nameOf(flag: string): string {
  return flag.replaceAll("_", "-").replace(/^--(no-)?|=.*/g, "");
}
