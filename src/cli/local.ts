import { chmod, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startAgent } from "../agent/agent.js";
import { AGENT_FLAGS } from "../agent/flags.js";
import { parseFlags } from "../flags/parse.js";
import { type ConfigOf, type FlagTable, flag, optional } from "../flags/table.js";
import { integer, path, port, text } from "../flags/values.js";
import { LOG_SETTINGS } from "../log/flags.js";
import { createLogger } from "../log/logger.js";
import { DEFAULT_MASTER_PORT, parseMasterFlags } from "../master/flags.js";
import { startMaster } from "../master/master.js";
import { plural } from "../reports/format.js";
import { fatal } from "../system/errors.js";
import { type Command, tell } from "./command.js";
import { hangUpWithNpm, stopRequested } from "./signals.js";

/** They share one process, and each offers the whole machine. */
const MAX_AGENTS = 100;

const LOOPBACK = ["--ip=127.0.0.1", "--no-hostname_lookup"];

const LOCAL_FLAGS = {
  settings: {
    agents: flag("agents", integer(0, MAX_AGENTS), "2", "How many agents to start.", { alias: "num_agents" }),
    port: flag("port", port, String(DEFAULT_MASTER_PORT), "The master's port; 0 takes any free one."),
    workDir: optional("work_dir", path, "Keep state and sandboxes here, not in a temporary directory."),
    resources: optional("resources", text, "What each agent offers, such as cpus:2;mem:1024."),
    ...LOG_SETTINGS,
    loggingLevel: { ...LOG_SETTINGS.loggingLevel, default: "WARNING" },
  },
  // On a cluster's machine, MESOS_WORK_DIR and the like describe the real master.
  variablePrefix: false,
} satisfies FlagTable;

type LocalConfig = ConfigOf<typeof LOCAL_FLAGS>;

/** Undoes one step of the start-up. */
type Cleanup = () => Promise<unknown>;

export const command: Command = {
  usage: "local [FLAGS]",
  description: "Starts a master and agents on loopback. Ctrl-C stops them and all their tasks.",
  example: "holdfast local --agents=3 --resources='cpus:2;mem:1024'",
  flags: LOCAL_FLAGS,

  async run(args) {
    const { config } = parseFlags(LOCAL_FLAGS, args);
    const stopping = stopRequested();
    hangUpWithNpm();

    const cleanups: Cleanup[] = [];
    try {
      const workDir = config.workDir ?? (await temporaryDirectory(cleanups));
      const { address, registered, done } = await startCluster(config, workDir, cleanups);
      const ended = Promise.race([stopping, done]);
      const isReady = await Promise.race([registered.then(() => true), ended.then(() => false)]);
      if (isReady) console.log(welcome(address, config.agents, workDir));
      await ended;
      tell("Stopping the cluster and its tasks.");
    } finally {
      await unwind(cleanups);
    }
    return 0;
  },
};

async function temporaryDirectory(cleanups: Cleanup[]): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "holdfast-")).catch((error: unknown) => {
    throw fatal(`Cannot make a work directory in ${tmpdir()} (see --work_dir)`, error);
  });
  cleanups.push(() => rm(directory, { recursive: true, force: true }));
  // A task that runs as another user must be able to reach its sandbox.
  await chmod(directory, 0o711);
  return directory;
}

async function startCluster(config: LocalConfig, workDir: string, cleanups: Cleanup[]) {
  const masterArgs = [...LOOPBACK, `--port=${config.port}`, `--work_dir=${join(workDir, "master")}`];
  const master = await startMaster(parseMasterFlags(masterArgs).config, createLogger("master", config));
  cleanups.push(() => master.stop());

  const agents: Awaited<ReturnType<typeof startAgent>>[] = [];
  cleanups.push(() => settleAll(agents.map((agent) => agent.stop({ killTasks: true }))));
  for (let number = 1; number <= config.agents; number++) {
    const name = `agent-${number}`;
    const args = [...LOOPBACK, "--port=0", `--master=${master.address}`, `--work_dir=${join(workDir, name)}`];
    if (config.resources !== undefined) args.push(`--resources=${config.resources}`);
    agents.push(await startAgent(parseFlags(AGENT_FLAGS, args).config, createLogger(name, config)));
  }
  return {
    address: master.address,
    registered: Promise.all(agents.map((agent) => agent.registered)),
    done: Promise.race([master.done, ...agents.map((agent) => agent.done)]),
  };
}

/** Unlike `Promise.all`, lets the others finish before it reports a failure. */
async function settleAll(steps: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(steps);
  await Promise.all(steps);
}

/** Runs every cleanup, the latest first, even if some fail. */
async function unwind(cleanups: Cleanup[]): Promise<void> {
  try {
    await cleanups.pop()?.();
  } finally {
    if (cleanups.length > 0) await unwind(cleanups);
  }
}

function welcome(address: string, agents: number, workDir: string): string {
  const holdfast = process.env.npm_lifecycle_event === undefined ? "holdfast" : "npx holdfast";
  const masterFlag = address.endsWith(`:${DEFAULT_MASTER_PORT}`) ? "" : ` --master=${address}`;
  return `Holdfast is running at http://${address} with ${plural(agents, "agent")}.
State and sandboxes are in ${workDir}

In another terminal, try:
  ${holdfast} run${masterFlag} -- echo hello
  ${holdfast} status${masterFlag}

Or open the console: http://${address}/

Ctrl-C stops the cluster and its tasks.`;
}
