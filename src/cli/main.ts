#!/usr/bin/env node
import { setTimeout as sleep } from "node:timers/promises";
import { MasterError } from "../client/errors.js";
import { quote } from "../flags/sources.js";
import { closest } from "../flags/suggest.js";
import { FatalError } from "../system/errors.js";
import { HOLDFAST_VERSION, MESOS_VERSION } from "../version.js";
import { type Command, helpFor, tell } from "./command.js";

/** Each is loaded only when it is run, so that `holdfast run` does not pay for the master's start-up. */
const COMMANDS = new Map<string, { summary: string; load(): Promise<{ command: Command }> }>([
  ["local", { summary: "Start a master and agents on this machine", load: () => import("./local.js") }],
  ["run", { summary: "Run a command on the cluster", load: () => import("./run.js") }],
  [
    "master",
    { summary: "Start a master, with the flags of mesos-master", load: () => import("./master.js") },
  ],
  ["agent", { summary: "Start an agent, with the flags of mesos-agent", load: () => import("./agent.js") }],
  [
    "import",
    { summary: "Copy a running master's settings into a new registry", load: () => import("./import.js") },
  ],
  [
    "registry",
    { summary: "Back up, restore, check or dump a registry", load: () => import("./registry.js") },
  ],
]);

const USAGE = [
  "Usage: holdfast COMMAND [FLAGS]",
  "",
  ...[...COMMANDS].map(([name, { summary }]) => `  ${name.padEnd(10)}${summary}`),
  "",
  "holdfast COMMAND --help lists a command's flags.",
].join("\n");

const VERSION = `holdfast ${HOLDFAST_VERSION} (Mesos ${MESOS_VERSION})`;

/** How long the last lines may wait for a slow reader before the process exits without them. */
const FLUSH_TIMEOUT_MS = 5000;

async function main([name, ...args]: readonly string[]): Promise<number> {
  if (name === "help" && args[0] !== undefined) return main([args[0], "--help"]);
  if (name === undefined || ["help", "--help", "-h"].includes(name)) return print(USAGE);
  if (name === "--version") return print(VERSION);

  const entry = COMMANDS.get(name);
  if (entry === undefined) {
    const suggestion = closest(name, COMMANDS.keys());
    const cure = suggestion ? `Did you mean ${suggestion}?` : "See holdfast --help.";
    throw new FatalError(`Unknown command ${quote(name)}. ${cure}`);
  }
  const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (flags.includes("--version")) return print(VERSION);
  const { command } = await entry.load();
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

const status = await main(process.argv.slice(2)).catch(report);
const flushed = [process.stdout, process.stderr].map(
  (stream) => new Promise((resolve) => stream.on("error", resolve).write("", resolve)),
);
await Promise.race([Promise.all(flushed), sleep(FLUSH_TIMEOUT_MS)]);
process.exit(status);
