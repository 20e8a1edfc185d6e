import { userInfo } from "node:os";
import { basename } from "node:path";
import { MasterError } from "../client/errors.js";
import { Scheduler } from "../client/scheduler.js";
import { parseFlags } from "../flags/parse.js";
import { FatalError, fatal } from "../system/errors.js";
import { credentialIn, explainSilence, explainUnauthenticated } from "./access.js";
import { type Command, tell } from "./command.js";
import { RUN_FLAGS, type RunConfig } from "./run/flags.js";
import { Session } from "./run/session.js";
import { commandOf, outcomeOf, statusForSignal } from "./run/task.js";
import { hangUpWithNpm, onStopRequest } from "./signals.js";

/** Long enough to ride out a broken connection, and short enough that a killed `run` leaves no task for long. */
const FAILOVER_TIMEOUT_SECONDS = 30;

export const command: Command = {
  usage: "run [FLAGS] -- COMMAND [ARGUMENT...]",
  description:
    "Runs a command as a task, copies its output here, and exits with its status. Ctrl-C kills it.",
  example: "holdfast run --cpus=0.5 --env=WHO=world --shell -- 'echo hello $WHO'",
  flags: RUN_FLAGS,

  async run(args) {
    const divider = args.indexOf("--");
    const words = divider === -1 ? [] : args.slice(divider + 1);
    if (!words[0]) throw new FatalError("Put the command after --, as in: holdfast run -- echo hello");
    const { config: given, notices } = parseFlags(RUN_FLAGS, args.slice(0, divider), process.env);
    for (const notice of notices) tell(notice);
    const config = { ...given, credential: given.credential ?? credentialIn(process.env) };
    const name = config.name ?? basename(words[0].trim().split(/\s/)[0] ?? "");

    const scheduler = await subscribe(config, name);
    const session = new Session(scheduler, config, { name, command: commandOf(words, config) });
    const interruption = killOnInterrupt(session);
    const last = await session.run();
    if (interruption.signal) return statusForSignal(interruption.signal);
    if (last === undefined) throw new FatalError("The subscription ended before the task did.");
    const { status, explanation } = outcomeOf(last);
    if (explanation) tell(explanation);
    return status;
  },
};

async function subscribe(
  { master, role, user, credential }: RunConfig,
  taskName: string,
): Promise<Scheduler> {
  const framework = {
    name: `holdfast run: ${taskName}`,
    user: user ?? ownUser(),
    role,
    checkpoint: true,
    failover_timeout: FAILOVER_TIMEOUT_SECONDS,
  };
  const onDisconnected = (error: MasterError) => tell(`${error.message}. Trying again.`);
  try {
    return await Scheduler.subscribe({ master, framework, credential, onDisconnected });
  } catch (error) {
    if (!(error instanceof MasterError)) throw error;
    if (error.status === 401) throw new FatalError(explainUnauthenticated(master, credential));
    throw error.status === undefined ? new FatalError(explainSilence(master, error)) : error;
  }
}

function ownUser(): string {
  try {
    return userInfo().username;
  } catch (error) {
    throw fatal("Cannot tell your user name, so give --user", error);
  }
}

/** The first interruption kills the task and waits for its end. The second stops waiting. */
function killOnInterrupt(session: Session): { readonly signal?: NodeJS.Signals } {
  const interruption: { signal?: NodeJS.Signals } = {};
  const interrupt = (signal: NodeJS.Signals) => {
    interruption.signal ??= signal;
    void session.kill();
  };
  hangUpWithNpm();
  onStopRequest((signal) => {
    if (interruption.signal) return session.abandon();
    tell("Stopping. Press Ctrl-C again to leave without waiting.");
    interrupt(signal);
  });
  // As in any pipeline, the command ends when its reader does.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => interrupt("SIGPIPE"));
  return interruption;
}
