import { setFlagsFromString } from "node:v8";

/** Left alone, V8 lets a heap grow to four times what is live before it collects. */
const ON_ANY_V8 = { "heap-growing-percent": 65 };

/**
 * Node 20 has no middle tier, and its optimiser then takes about as much CPU as a new master's own work. With less
 * inlining it takes a third less, for code that is nearly as fast.
 */
const ON_V8_11 = { "max-inlined-bytecode-size": 60, "max-inlined-bytecode-size-cumulative": 120 };

/** The V8 flags for a master, less any that Node was started with. */
export function engineFlags(v8Version: string, nodeArguments: readonly string[]): string[] {
  const given = nodeArguments.map((argument) => argument.replaceAll("_", "-").split("=")[0]);
  return Object.entries({ ...ON_ANY_V8, ...(v8Version.startsWith("11.") && ON_V8_11) })
    .filter(([name]) => !given.includes(`--${name}`))
    .map(([name, value]) => `--${name}=${value}`);
}

/** Call it after start-up: once a flag has changed, Node's own modules load without their cached code. */
export function tuneEngine(): void {
  for (const flag of engineFlags(process.versions.v8, process.execArgv)) setFlagsFromString(flag);
}
