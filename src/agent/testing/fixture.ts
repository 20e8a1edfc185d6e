import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { chmod, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { parseFlags } from "../../flags/parse.js";
import { createLogger } from "../../log/logger.js";
import { errorCode } from "../../system/errors.js";
import { type RunningAgent, startAgent } from "../agent.js";
import { AGENT_FLAGS } from "../flags.js";
import { AGENT_ID, eventually, graceOf, ScriptedMaster } from "./scripted-master.js";

const AGENT_PROCESS = fileURLToPath(new URL("agent-process.ts", import.meta.url));

/** Shell text that runs until the test calls `release`, and ends anyway if the sandbox is deleted. */
export const WAIT = "while [ -e stdout ] && [ ! -e released ]; do sleep 0.05; done";

/** Shell text that records the shell's pid under a name, for `pidOf`. */
export const announce = (name = "pid") => `echo $$ > ${name}.new; mv ${name}.new ${name}`;

/** A command that only SIGKILL, or `release`, ends. It notes SIGTERM in the file `termed`. */
export const STUBBORN = `trap 'echo 1 > termed' TERM; ${announce()}; ${WAIT}`;

/** A kill policy that outlasts any test. */
export const PATIENT = { kill_policy: graceOf(3600) };

/** Asks the system in its own way, so that it does not share a fault with the agent. Zombies do not run. */
export function isRunning(pid: number): boolean {
  if (process.platform !== "linux") {
    return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)]).stdout.toString());
  }
  try {
    return !/^State:\s+[ZX]/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ESRCH") return false;
    throw error;
  }
}

/** Whether to run a test that needs a program. In CI it always runs. */
export function hasProgram(name: string, packageName: string): boolean {
  if (process.env.CI || spawnSync("/bin/sh", ["-c", `command -v ${name}`]).status === 0) return true;
  console.warn(`Skipping tests that need ${name}. Install ${packageName} to run them.`);
  return false;
}

/** An HTTP server on loopback that lasts as long as the test. Gives its port. */
export async function serve(listener: RequestListener): Promise<number> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  await once(server, "listening");
  return (server.address() as AddressInfo).port;
}

/** A scripted master and a work directory, with ways to start agents on them. All is undone after the test. */
export async function createFixture() {
  const workDir = await realpath(await mkdtemp(join(tmpdir(), "holdfast-agent-")));
  await chmod(workDir, 0o711);
  const master = await new ScriptedMaster().start();
  const cleanups: (() => Promise<unknown>)[] = [];
  onTestFinished(async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
    await master.close();
    await rm(workDir, { recursive: true, force: true, maxRetries: 5 });
  });

  const argsWith = (flags: Record<string, string>) =>
    Object.entries({
      master: master.pid,
      work_dir: workDir,
      ip: "127.0.0.1",
      port: "0",
      hostname: "agent.test",
      resources: "cpus:2;mem:1024;disk:1024",
      registration_backoff_factor: "10ms",
      // So that a nearly full disk does not cost a test its sandboxes.
      gc_disk_headroom: "0",
      quiet: "true",
      ...flags,
    }).map(([name, value]) => `--${name}=${value}`);

  const start = async (flags: Record<string, string> = {}): Promise<RunningAgent> => {
    const { config } = parseFlags(
      AGENT_FLAGS,
      argsWith({ executor_shutdown_grace_period: "100ms", ...flags }),
    );
    master.switchConnection();
    const agent = await startAgent(config, createLogger("agent", config));
    cleanups.push(() => agent.stop({ killTasks: true }));
    return agent;
  };

  /** A task of a group is named as `pod/task`. */
  const sandbox = (taskId: string, frameworkId = "f") => {
    const [executorId = "", nested] = taskId.split("/");
    const executor = join(
      workDir,
      "slaves",
      AGENT_ID.value,
      "frameworks",
      frameworkId,
      "executors",
      executorId,
    );
    return join(executor, "runs", "latest", ...(nested ? ["tasks", nested] : []));
  };

  /** Waits for a task to write a file. */
  const read = (taskId: string, name: string, frameworkId = "f") => {
    const path = join(sandbox(taskId, frameworkId), name);
    return eventually(() => (existsSync(path) ? readFileSync(path, "utf8") : undefined));
  };

  return {
    workDir,
    master,
    sandbox,
    read,
    start,
    pidOf: async (taskId: string, name = "pid", frameworkId = "f") =>
      Number(await read(taskId, name, frameworkId)),
    release: (taskId: string, frameworkId = "f") =>
      writeFile(join(sandbox(taskId, frameworkId), "released"), ""),

    async startRegistered(flags: Record<string, string> = {}): Promise<RunningAgent> {
      const agent = await start(flags);
      await agent.registered;
      await master.ping();
      return agent;
    },

    /** Starts a registered agent in a process of its own, and gives the way to kill -9 it. */
    async spawnRegistered(): Promise<() => Promise<unknown>> {
      master.switchConnection();
      const child = spawn(process.execPath, ["--import", "tsx", AGENT_PROCESS, ...argsWith({})], {
        stdio: ["ignore", "pipe", "inherit"],
      });
      const exited = once(child, "exit");
      const crash = () => (child.kill("SIGKILL") ? exited : Promise.resolve());
      cleanups.push(crash);
      await Promise.race([once(child.stdout, "data"), exited]);
      await master.ping();
      return crash;
    },
  };
}

/** A fixture whose agent is registered. */
export async function createRegisteredFixture(flags: Record<string, string> = {}) {
  const fixture = await createFixture();
  return { ...fixture, agent: await fixture.startRegistered(flags) };
}
