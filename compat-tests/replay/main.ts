import { Command } from "commander";
import { splitCommand } from "../support/master.js";
import { loadRecording, recordingNames } from "./recording.js";
import { ReplayError, replay } from "./replay.js";

const program = new Command("npx tsx compat-tests/replay/main.ts")
  .description("Replay recordings of Mesos against a master.")
  .argument("<name...>", "a recording's name or its start, such as core-kill or partition")
  .option("--master <command>", "the master to run (default: $HOLDFAST_REPLAY_MASTER, or else Holdfast)")
  .option("--patience <seconds>", "how long to wait for an output", "20")
  .option("-v, --verbose", "print each input and output, and the master's log on a failure")
  .parse();

const { master, patience, verbose } = program.opts<{
  master?: string;
  patience: string;
  verbose?: boolean;
}>();
if (!(Number(patience) > 0)) program.error(`--patience must be a number of seconds, not "${patience}"`);

const names = program.args.flatMap((prefix) => {
  const matches = recordingNames(prefix);
  return matches.length > 0 ? matches : program.error(`No recording's name starts with "${prefix}"`);
});

for (const name of names) {
  try {
    await replay(loadRecording(name), {
      master: splitCommand(master),
      patienceMs: Number(patience) * 1000,
      transcript: verbose ? console.log : undefined,
    });
    console.log(`ok    ${name}`);
  } catch (error) {
    if (verbose && error instanceof ReplayError) console.log(`--- master ---\n${error.masterLog}`);
    console.log(`FAIL  ${name}\n${(error as Error).message}`);
    process.exitCode = 1;
  }
}
