import { Program, type Result } from "../../src/cli/testing/program.js";
import { type Flags, formatFlags, HOLDFAST } from "./daemon.js";

/** Runs a command such as `registry check` to its end. */
export function holdfast(command: string, flags: Flags): Promise<Result> {
  return new Program([...HOLDFAST, ...command.split(" "), ...formatFlags(flags)]).result;
}
