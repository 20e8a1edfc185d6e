import { describeFlags } from "../flags/help.js";
import type { FlagTable } from "../flags/table.js";
import { printable } from "../log/readable.js";

export interface Command {
  /** What follows `holdfast` in the usage line. */
  readonly usage: string;
  readonly description: string;
  readonly example: string;
  readonly flags: FlagTable;
  /** Resolves to the exit status. A `FatalError` or `MasterError` is printed as one line, and gives 1. */
  run(args: readonly string[]): Promise<number>;
}

export function helpFor({ usage, description, example, flags }: Command): string {
  return [`Usage: holdfast ${usage}`, description, `Example:\n  ${example}`, describeFlags(flags)].join(
    "\n\n",
  );
}

/** One line for the user. It goes to stderr, which keeps stdout for results. */
export function tell(message: string): void {
  console.error(`holdfast: ${printable(message.trim().replace(/\s*\n\s*/g, " "))}`);
}
