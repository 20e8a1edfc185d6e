import { rm } from "node:fs/promises";
import type { Run } from "../../wire/generated/checkpoint.js";
import type { CommandInfo } from "../../wire/generated/mesos.js";
import { addressOf } from "../../wire/libprocess/pid.js";
import { exitFileOf } from "../checkpoint/store.js";
import type { AgentContext } from "../context.js";
import { RUN_VARIABLE } from "../process/table.js";
import { type User, userToSwitchTo } from "../process/users.js";
import { type Command, spawnWrapper, type Wrapper } from "../process/wrapper.js";
import { millisecondsOf } from "../time.js";
import type { Job } from "./job.js";
import { inNewSandbox, sandboxOf } from "./sandbox.js";

/** As in Mesos, tasks inherit nothing from the agent's own environment. */
export const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** Where, as whom and with which variables a run's processes start. */
export interface Setting {
  readonly directory: string;
  readonly user: User | undefined;
  readonly env: ReadonlyMap<string, string>;
}

export interface Launched {
  readonly setting: Setting;
  readonly run: Run;
  readonly wrapper: Wrapper;
}

/** Turns a job into a sandbox and a waiting wrapper. */
export class Launcher {
  /** One launch at a time: a burst then neither floods the machine nor starts tasks that were killed meanwhile. */
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly agent: AgentContext) {}

  /** Gives nothing if the task is no longer wanted when its turn comes. */
  launch(job: Job, isWanted: () => boolean): Promise<Launched | undefined> {
    return this.betweenLaunches(async () => (isWanted() ? this.start(job, isWanted) : undefined));
  }

  /** Runs `step` while no launch is making directories. */
  betweenLaunches<T>(step: () => Promise<T>): Promise<T> {
    const done = this.queue.then(step);
    this.queue = done.catch(() => {});
    return done;
  }

  async settingOf(job: Job): Promise<Setting> {
    const { config } = this.agent;
    const directory = sandboxOf(config.workDir, job.place);
    const env = this.environmentOf(job, directory);
    const userName = job.command?.user || job.framework.user;
    const user = config.switchUser && userName !== "" ? await userToSwitchTo(userName) : undefined;
    return { directory, user, env };
  }

  /** Resolves when no launch is touching the work directory any more. */
  async idle(): Promise<void> {
    await this.queue;
  }

  private async start(job: Job, isWanted: () => boolean): Promise<Launched | undefined> {
    const { config, bootId, watcher, volumes } = this.agent;
    const { id } = job;
    const setting = await this.settingOf(job);
    const { directory, user, env } = setting;
    const command = commandOf(job.command, env);
    const exitFile = exitFileOf(config.workDir, id);
    return inNewSandbox(config.workDir, job.place, user, async (stdoutFd, stderrFd) => {
      if (!isWanted()) return undefined;
      volumes.link(job.resources, directory);
      let wrapper: Wrapper | undefined;
      try {
        wrapper = await spawnWrapper({ command, directory, user, stdoutFd, stderrFd, exitFile });
        const start = watcher.source.startOf(wrapper.pid);
        if (start === undefined) throw new Error("its wrapper ended at once");
        const run = {
          id,
          pid: wrapper.pid,
          boot_id: bootId,
          process_start: start,
          launched_at_ms: Date.now(),
        };
        return { setting, run, wrapper };
      } catch (error) {
        wrapper?.cancel();
        await rm(exitFile, { force: true });
        throw error;
      }
    });
  }

  private environmentOf({ id, place, framework, command, resources, executor }: Job, directory: string) {
    const { config, ip, ownPid } = this.agent;
    const seconds = (ms: number) => `${ms / 1000}secs`;
    const ofCheckpointing = {
      MESOS_RECOVERY_TIMEOUT: seconds(config.recoveryTimeoutMs),
      // Half, so that an executor which waits the longest it may is still in time.
      MESOS_SUBSCRIPTION_BACKOFF_MAX: seconds(config.executorReregistrationMs / 2),
    };
    return new Map<string, string>([
      ["PATH", DEFAULT_PATH],
      ...(config.executorEnvironment ?? []),
      ...Object.entries({
        LIBPROCESS_PORT: "0",
        MESOS_FRAMEWORK_ID: place.frameworkId,
        MESOS_EXECUTOR_ID: place.executorId,
        MESOS_SLAVE_ID: place.agentId,
        MESOS_SLAVE_PID: ownPid,
        MESOS_AGENT_ENDPOINT: addressOf(ownPid),
        MESOS_DIRECTORY: directory,
        MESOS_SANDBOX: directory,
        MESOS_CHECKPOINT: framework.checkpoint ? "1" : "0",
        MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD: seconds(
          millisecondsOf(executor?.shutdown_grace_period) ?? config.shutdownGraceMs,
        ),
        ...(executor && framework.checkpoint && ofCheckpointing),
        ...(place.nested && { MESOS_CONTAINER_IP: ip }),
      }),
      ...variablesOf(command),
      ["MESOS_ALLOCATION_ROLE", resources[0]?.allocation_info?.role ?? framework.role ?? "*"],
      [RUN_VARIABLE, id],
    ]);
  }
}

export function variablesOf(command: CommandInfo | undefined): (readonly [string, string])[] {
  return (command?.environment?.variables ?? []).map(({ name, value, secret }) => {
    const text = secret?.value ? Buffer.from(secret.value.data).toString() : (value ?? "");
    // Node's own complaint about a NUL would quote the value, which may be secret.
    if (name.includes("=") || `${name}${text}`.includes("\0")) {
      throw new Error(`command.environment has a NUL, or "=" in a name, in ${JSON.stringify(name)}`);
    }
    return [name, text] as const;
  });
}

export function commandOf(info: CommandInfo | undefined, env: ReadonlyMap<string, string>): Command {
  if (info?.value === undefined) throw new Error("command.value is missing; give the command to run");
  // As for the environment, Node's own complaint would quote the text.
  if ([info.value, ...(info.arguments ?? [])].some((text) => text.includes("\0")))
    throw new Error("command.value or command.arguments has a NUL");
  if (info.shell ?? true) return { program: "/bin/sh", argv0: "sh", args: ["-c", info.value], env };
  const [argv0 = info.value, ...args] = info.arguments ?? [];
  return { program: info.value, argv0, args, env };
}
