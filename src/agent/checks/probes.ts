import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { connect } from "node:net";
import { constants } from "node:os";
import { unlessItFails } from "../../system/errors.js";
import type {
  CommandInfo,
  HealthCheck_HTTPCheckInfo,
  HealthCheck_TCPCheckInfo,
} from "../../wire/generated/mesos.js";
import { httpGet } from "../http-get.js";
import { RUN_VARIABLE } from "../process/table.js";
import { commandOf, type Setting, variablesOf } from "../tasks/launcher.js";
import type { Output } from "./output.js";

const loopbackFor = ({ protocol }: HealthCheck_TCPCheckInfo) => (protocol === "IPv6" ? "::1" : "127.0.0.1");

/** The command's exit status. It bears the task's mark, so it cannot outlive the task even if the agent dies. */
export async function probeCommand(
  info: CommandInfo,
  setting: Setting,
  signal: AbortSignal,
  output?: Output,
): Promise<number> {
  const own = variablesOf(info).filter(([name]) => name !== RUN_VARIABLE);
  const { program, argv0, args, env } = commandOf(info, new Map([...setting.env, ...own]));
  const pipe = await output?.openPipe(setting.user);
  let child: ChildProcess | undefined;
  try {
    signal.throwIfAborted();
    child = spawn(program, args, {
      argv0,
      cwd: setting.directory,
      env: Object.fromEntries(env),
      detached: true,
      stdio: ["ignore", pipe ?? "ignore", pipe ?? "ignore"],
      ...setting.user,
    });
    const [status, signalName] = (await once(child, "exit", { signal })) as [number | null, NodeJS.Signals];
    return status ?? 128 + constants.signals[signalName];
  } finally {
    const leader = child?.pid;
    // Its group may be gone already.
    if (leader !== undefined) unlessItFails(() => process.kill(-leader, "SIGKILL"));
    if (pipe !== undefined) closeSync(pipe);
  }
}

/** The status code, after redirects. As in Mesos, a certificate is not verified. */
export async function probeHttp(
  info: HealthCheck_HTTPCheckInfo,
  signal: AbortSignal,
  output?: Output,
): Promise<number> {
  const { scheme = "http", port, path = "" } = info;
  const host = info.protocol === "IPv6" ? `[${loopbackFor(info)}]` : loopbackFor(info);
  const url = new URL(`${scheme}://${host}:${port}/${path.replace(/^\//, "")}`);
  const response = await httpGet(url, { signal, rejectUnauthorized: false });
  if (output) output.follow(response);
  else response.destroy();
  return response.statusCode ?? 0;
}

/** Rejects unless a connection is accepted. */
export async function probeTcp(info: HealthCheck_TCPCheckInfo, signal: AbortSignal): Promise<void> {
  const socket = connect({ host: loopbackFor(info), port: info.port });
  try {
    await once(socket, "connect", { signal });
  } finally {
    socket.destroy();
  }
}
