import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import type { Run, TaskRecord } from "../../wire/generated/checkpoint.js";
import type { CommandInfo } from "../../wire/generated/mesos.js";
import { exitFileOf } from "../checkpoint/store.js";
import type { AgentConfig } from "../flags.js";
import { type ProcessSource, RUN_VARIABLE } from "../process/table.js";
import { userToSwitchTo } from "../process/users.js";
import { type Command, spawnWrapper, type Wrapper } from "../process/wrapper.js";
import { inNewSandbox, sandboxOf } from "./sandbox.js";

/** As in Mesos, tasks inherit nothing from the agent's own environment. */
const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export interface LauncherOptions {
  readonly config: Pick<AgentConfig, "workDir" | "switchUser" | "executorEnvironment" | "shutdownGraceMs">;
  /** The agent's own libprocess pid. */
  readonly agentPid: string;
  readonly agentAddress: string;
  readonly bootId: string;
  readonly processes: ProcessSource;
}

export interface Launched {
  readonly run: Run;
  readonly wrapper: Wrapper;
}

/** Turns a task's description into a sandbox and a waiting wrapper. */
export class Launcher {
  /** One launch at a time: a burst then neither floods the machine nor starts tasks that were killed meanwhile. */
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: LauncherOptions) {}

  /** Gives nothing if the task is no longer wanted when its turn comes. */
  launch(record: TaskRecord, isWanted: () => boolean): Promise<Launched | undefined> {
    const launched = this.queue.then(() => (isWanted() ? this.start(record, isWanted) : undefined));
    this.queue = launched.catch(() => {});
    return launched;
  }

  /** Resolves when no launch is touching the work directory any more. */
  async idle(): Promise<void> {
    await this.queue;
  }

  private async start(record: TaskRecord, isWanted: () => boolean): Promise<Launched | undefined> {
    const { config, bootId, processes } = this.options;
    const id = randomUUID();
    const directory = sandboxOf(config.workDir, record, id);
    const command = commandOf(
      record.task.command,
      this.environmentOf(record, directory).set(RUN_VARIABLE, id),
    );
    const userName = record.task.command?.user || record.framework.user;
    const user = config.switchUser && userName !== "" ? await userToSwitchTo(userName) : undefined;
    const exitFile = exitFileOf(config.workDir, id);
    return inNewSandbox(directory, user, async (stdoutFd, stderrFd) => {
      if (!isWanted()) return undefined;
      let wrapper: Wrapper | undefined;
      try {
        wrapper = await spawnWrapper({ command, directory, user, stdoutFd, stderrFd, exitFile });
        const start = processes.startOf(wrapper.pid);
        if (start === undefined) throw new Error("its wrapper ended at once");
        const run = {
          id,
          pid: wrapper.pid,
          boot_id: bootId,
          process_start: start,
          launched_at_ms: Date.now(),
        };
        return { run, wrapper };
      } catch (error) {
        wrapper?.cancel();
        await rm(exitFile, { force: true });
        throw error;
      }
    });
  }

  private environmentOf({ framework, task }: TaskRecord, directory: string): Map<string, string> {
    const { config, agentPid, agentAddress } = this.options;
    const ownVariables = (task.command?.environment?.variables ?? []).map(({ name, value, secret }) => {
      const text = secret?.value ? Buffer.from(secret.value.data).toString() : (value ?? "");
      // Node's own complaint about a NUL would quote the value, which may be secret.
      if (name.includes("=") || `${name}${text}`.includes("\0")) {
        throw new Error(`command.environment has a NUL, or "=" in a name, in ${JSON.stringify(name)}`);
      }
      return [name, text] as const;
    });
    return new Map([
      ["PATH", DEFAULT_PATH],
      ...(config.executorEnvironment ?? []),
      ...Object.entries({
        LIBPROCESS_PORT: "0",
        MESOS_FRAMEWORK_ID: framework.id?.value ?? "",
        MESOS_EXECUTOR_ID: task.task_id.value,
        MESOS_SLAVE_ID: task.agent_id.value,
        MESOS_SLAVE_PID: agentPid,
        MESOS_AGENT_ENDPOINT: agentAddress,
        MESOS_DIRECTORY: directory,
        MESOS_SANDBOX: directory,
        MESOS_CHECKPOINT: framework.checkpoint ? "1" : "0",
        MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD: `${config.shutdownGraceMs / 1000}secs`,
      }),
      ...ownVariables,
      ["MESOS_ALLOCATION_ROLE", task.resources?.[0]?.allocation_info?.role ?? framework.role ?? "*"],
    ]);
  }
}

function commandOf(info: CommandInfo | undefined, env: ReadonlyMap<string, string>): Command {
  if (info?.value === undefined) throw new Error("command.value is missing; give the command to run");
  if (info.shell ?? true) return { program: "/bin/sh", argv0: "sh", args: ["-c", info.value], env };
  const [argv0 = info.value, ...args] = info.arguments ?? [];
  return { program: info.value, argv0, args, env };
}
