import { openSync, writeFileSync } from "node:fs";
import { MasterError } from "../client/errors.js";
import { parseMaster } from "../client/leader.js";
import { parseFlags } from "../flags/parse.js";
import { FatalError, fatal } from "../system/errors.js";
import { credentialIn } from "./access.js";
import { type Command, tell } from "./command.js";
import { RUN_FLAGS } from "./run/flags.js";
import { KEEPER_ARGUMENT, runInKeeper } from "./run/foreground.js";
import { ending, type Result } from "./run/result.js";
import type { Job } from "./run/task.js";

export const command: Command = {
  usage: "run [FLAGS] -- COMMAND [ARGUMENT...]",
  description:
    "Runs a command as a task, copies its output here, and exits with its status. Ctrl-C kills it.\n" +
    "Its own statuses: 121 no master, 122 refused or not started, 123 lost or drained, 124 timed out, 125 a bad flag.",
  example: "holdfast run --cpus=0.5 --env=WHO=world --shell -- 'echo hello $WHO'",
  flags: RUN_FLAGS,

  async run(args) {
    if (args[0] === KEEPER_ARGUMENT && process.send) return (await import("./run/keeper.js")).keep();
    try {
      const job = jobOf(args);
      const record = openResult(job.result);
      const result = await runInKeeper(job);
      if (result.message) tell(result.message);
      if (result.outcome === "detached" && job.result !== "-") console.log(result.task_id);
      record(result);
      return result.status;
    } catch (error) {
      // The usual 1 would pass for the task's own.
      if (error instanceof FatalError || error instanceof MasterError) tell(error.message);
      else console.error(error);
      return ending("error").status;
    }
  },
};

function jobOf(args: readonly string[]): Job {
  const divider = args.indexOf("--");
  const words = divider === -1 ? [] : args.slice(divider + 1);
  if (!words[0]) throw new FatalError("Put the command after --, as in: holdfast run -- echo hello");
  const { config, notices } = parseFlags(RUN_FLAGS, args.slice(0, divider), process.env);
  for (const notice of notices) tell(notice);
  parseMaster(config.master);
  const credential = config.credential ?? credentialIn(process.env);
  return { ...config, credential, words, deadlineMs: config.timeoutMs && Date.now() + config.timeoutMs };
}

/** Empties the file now, so that nothing runs if it cannot be written, and no earlier result passes for this one. */
function openResult(path: string | undefined): (result: Result) => void {
  if (path === undefined) return () => {};
  if (path === "-") return (result) => console.log(JSON.stringify(result));
  const attempt = <T>(step: () => T): T => {
    try {
      return step();
    } catch (error) {
      throw fatal(`--result cannot be written to ${JSON.stringify(path)}`, error);
    }
  };
  const file = attempt(() => openSync(path, "w"));
  return (result) => attempt(() => writeFileSync(file, `${JSON.stringify(result)}\n`));
}
