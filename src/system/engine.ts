import { setFlagsFromString } from "node:v8";

/** Neither is sooner than this: once a flag has changed, Node's own modules load without their cached code. */
type Moment = "loaded" | "started";

/**
 * V8 learns that the objects made at a place in the code live long, and then makes them in its old generation. A task
 * that is kept and one that is only passed on are made at the same places, so garbage would fill that generation.
 */
const ONCE_LOADED = ["--no-allocation-site-pretenuring"];

/**
 * Node 20 has no middle tier, and its optimiser then takes about as much CPU as a new master's own work. With less
 * inlining it takes a third less, for code that is nearly as fast.
 */
const ONCE_LOADED_ON_V8_11 = ["--max-inlined-bytecode-size=60", "--max-inlined-bytecode-size-cumulative=120"];

/** Left alone, V8 lets a heap grow to four times what is live. That suits only recovery, which keeps all it makes. */
const ONCE_STARTED = ["--heap-growing-percent=100"];

/** The V8 flags for a master, less any that Node was started with. */
export function engineFlags(moment: Moment, v8Version: string, nodeArguments: readonly string[]): string[] {
  const onceLoaded = v8Version.startsWith("11.") ? [...ONCE_LOADED, ...ONCE_LOADED_ON_V8_11] : ONCE_LOADED;
  const given = nodeArguments.map(nameOf);
  return (moment === "loaded" ? onceLoaded : ONCE_STARTED).filter((flag) => !given.includes(nameOf(flag)));
}

export function tuneEngine(moment: Moment): void {
  for (const flag of engineFlags(moment, process.versions.v8, process.execArgv)) setFlagsFromString(flag);
}

function nameOf(flag: string): string {
  return flag.replaceAll("_", "-").replace(/^--(no-)?|=.*/g, "");
}
