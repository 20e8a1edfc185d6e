/** The process that the user started. It passes their signals to the keeper, and the keeper's output to them. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { noDebuggerFlag } from "../../system/debugger.js";
import { fatal } from "../../system/errors.js";
import { tell } from "../command.js";
import { hangUpWithNpm, onStopRequest } from "../signals.js";
import type { News, Order } from "./keeper.js";
import { ending, interruptedBy, type Launch, type Result } from "./result.js";
import type { Job } from "./task.js";

export const KEEPER_ARGUMENT = "--keeper";

/** How long an interrupted run waits for the reader of its last lines. */
const LAST_LINES_MS = 5000;

export async function runInKeeper(job: Job): Promise<Result & Partial<Launch>> {
  // The job goes by message: arguments are open to other users, and a credential's file may be readable only once.
  const keeper = fork(process.argv[1] ?? "", ["run", KEEPER_ARGUMENT], {
    execArgv: [...process.execArgv, noDebuggerFlag()],
    detached: true,
    serialization: "advanced",
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  if (keeper.pid === undefined) throw fatal("Cannot start a process", (await once(keeper, "error"))[0]);
  // Sending fails only if the keeper has ended, which its exit reports.
  const order = (message: Order) => keeper.send(message, () => {});
  order({ type: "run", job });

  let interruption: NodeJS.Signals | undefined;
  const interrupted = new AbortController();
  const interrupt = (signal: NodeJS.Signals, type: "kill" | "abandon" = "kill") => {
    interruption ??= signal;
    interrupted.abort();
    order({ type, signal });
  };
  hangUpWithNpm();
  onStopRequest((signal) => {
    if (interruption) return interrupt(signal, "abandon");
    tell("Stopping. Press Ctrl-C again to leave without waiting.");
    interrupt(signal);
  });
  for (const name of ["stdout", "stderr"] as const) {
    // As in any pipeline, the command ends when its reader does.
    keeper[name]?.pipe(process[name], { end: false }).on("error", () => {
      keeper[name]?.resume();
      if (!interruption) interrupt("SIGPIPE");
    });
  }

  let launch: Launch | undefined;
  let result: Result | undefined;
  const detached = new Promise<void>((resolve) =>
    keeper.on("message", (news: News) => {
      if (news.type === "launched") launch = news.launch;
      if (news.type === "launched" && job.verbose) tell(describeLaunch(news.launch));
      if (news.type === "result") result = news.result;
      if (result?.outcome === "detached" && !interruption) resolve();
    }),
  );
  await Promise.race([
    detached,
    // A pager may take its time, and the way out of `main` does not wait long.
    once(keeper, "close").then(() => Promise.all([process.stdout, process.stderr].map(flush))),
    Promise.all([once(keeper, "exit"), once(interrupted.signal, "abort")]).then(() => sleep(LAST_LINES_MS)),
  ]);
  const death = `The process that kept this run ended with ${keeper.signalCode ?? `status ${keeper.exitCode}`}.`;
  const end = interruption ? { ...result, ...interruptedBy(interruption), message: undefined } : result;
  return { ...(end ?? ending(launch ? "lost" : "error", death)), ...launch };
}

function describeLaunch({ task_id, host, agent_id, ports }: Launch): string {
  const withPorts = ports.length > 0 ? `, with ports ${ports.join(",")}` : "";
  return `Launching ${task_id} on ${host} (agent ${agent_id})${withPorts}.`;
}

const flush = (stream: NodeJS.WritableStream) => new Promise((resolve) => stream.write("", resolve));
