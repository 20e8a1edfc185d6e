#!/usr/bin/env node
import { setTimeout as sleep } from "node:timers/promises";
import { MasterError } from "../client/errors.js";
import { quote } from "../flags/sources.js";
import { closest } from "../flags/suggest.js";
import { keepDebuggerShut } from "../system/debugger.js";
import { FatalError } from "../system/errors.js";
import { HOLDFAST_VERSION, MESOS_VERSION } from "../version.js";
import { helpFor, tell } from "./command.js";
import { COMMANDS, USAGE } from "./commands.js";

const VERSION = `holdfast ${HOLDFAST_VERSION} (Mesos ${MESOS_VERSION})`;

/** How long the last lines may wait for a slow reader before the process exits without them. */
const FLUSH_TIMEOUT_MS = 5000;

async function main(words: readonly string[]): Promise<number> {
  const pair = words.slice(0, 2).join(" ");
  const [name, ...args] = COMMANDS.has(pair) ? [pair, ...words.slice(2)] : words;
  if (name === "help" && args[0] !== undefined) return main([...args, "--help"]);
  if (name === undefined || ["help", "--help", "-h"].includes(name)) return print(USAGE);
  if (name === "--version") return print(VERSION);

  const entry = COMMANDS.get(name);
  if (entry === undefined) {
    const names = [...COMMANDS.keys()];
    const suggestion =
      names.filter((each) => each.split(" ").includes(name)).join(", or ") || closest(name, names);
    const cure = suggestion ? `Did you mean ${suggestion}?` : "See holdfast --help.";
    throw new FatalError(`Unknown command ${quote(name)}. ${cure}`);
  }
  const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (flags.includes("--version")) return print(VERSION);
  const command = await entry.load();
  if (flags.includes("--help") || flags.includes("-h")) return print(helpFor(command));
  return command.run(args);
}

function print(text: string): number {
  console.log(text);
  return 0;
}

function report(error: unknown): number {
  if (error instanceof FatalError || error instanceof MasterError) tell(error.message);
  else console.error(error);
  return 1;
}

async function exit(status: number): Promise<never> {
  const flushed = [process.stdout, process.stderr].map(
    (stream) => new Promise((resolve) => stream.on("error", resolve).write("", resolve)),
  );
  await Promise.race([Promise.all(flushed), sleep(FLUSH_TIMEOUT_MS)]);
  process.exit(status);
}

keepDebuggerShut();
// In case the event loop runs dry before the command has an outcome.
process.exitCode = 1;
void main(process.argv.slice(2)).catch(report).then(exit);
