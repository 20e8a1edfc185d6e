/** `/holdfast/logs` and `/holdfast/files`: what is in a task's sandbox, fetched from its agent. */

import { allows, Sight } from "../../../cluster/index.js";
import type { FileRow, LogPiece } from "../../../reports/shapes.js";
import { addressOf } from "../../../wire/libprocess/pid.js";
import { connectionOf, lastHeader } from "../../../wire/server.js";
import { HttpError } from "../../http/exchange.js";
import { enforce } from "../../security/gate.js";
import { requiredValue } from "../endpoints/forms.js";
import type { Visit } from "../visit.js";
import { runIn } from "./runs.js";

/** As on Linux. */
const MAX_PATH_CHARS = 4096;

export async function readLog(parameters: URLSearchParams, visit: Visit): Promise<LogPiece> {
  const [file, offset] = [pathIn(parameters, "file") || "stdout", parameters.get("offset") ?? "0"];
  if (!/^-?\d{1,15}$/.test(offset))
    throw new HttpError(400, "'offset' must be a number of bytes. Below zero, it counts back from the end.");
  const { source, task } = await sandboxFor(parameters, visit);
  const piece = await visit.master.sandboxes.read(source, task, file, Number(offset));
  return { ...piece, data: piece.data.toString("base64") };
}

export async function listFiles(parameters: URLSearchParams, visit: Visit): Promise<{ rows: FileRow[] }> {
  const path = pathIn(parameters, "path");
  const { source, task } = await sandboxFor(parameters, visit);
  return { rows: await visit.master.sandboxes.list(source, task, path) };
}

/** The reader's right is to one sandbox, and the master may be asking with rights to all. */
function pathIn(parameters: URLSearchParams, name: string): string {
  const path = parameters.get(name) ?? "";
  if (
    path.startsWith("/") ||
    path.includes("\0") ||
    path.split(/[/\\]/).includes("..") ||
    path.length > MAX_PATH_CHARS
  )
    throw new HttpError(400, `'${name}' must be a path from the task's sandbox, without '..'.`);
  return path;
}

async function sandboxFor(parameters: URLSearchParams, visit: Visit) {
  const frameworkId = requiredValue(parameters, "framework_id");
  const taskId = requiredValue(parameters, "task_id");
  const { master, exchange } = visit;
  const { remoteAddress } = connectionOf(exchange.env.incoming);
  const streamId = lastHeader(exchange.env.incoming, "mesos-stream-id");
  const run = runIn(parameters);
  const { task, user, agent, isOwner } = await master.loop.read((cluster) => {
    // Only its scheduler knows the id of a framework's stream. No ACL hides a framework's tasks from itself.
    const isOwner =
      streamId !== undefined && cluster.state.frameworks.byStream.get(streamId)?.id === frameworkId;
    const snapshot = cluster.snapshot(isOwner ? new Sight(undefined, undefined) : visit.sight);
    return { ...snapshot.task(frameworkId, taskId, parameters.get("agent_id") ?? undefined, run), isOwner };
  });
  if (!task)
    throw new HttpError(
      404,
      `Framework ${frameworkId} has no task ${taskId}. /holdfast/tasks lists the tasks.`,
    );
  const need = { action: "access_sandboxes", object: user } as const;
  enforce(master, exchange, { changes: false, need });
  // Another program may have taken the port of an agent that is away.
  if (agent?.state.name !== "CONNECTED")
    throw new HttpError(
      502,
      `The task's agent is ${agent?.state.name ?? "forgotten"}, and only it has the files.`,
    );
  // A request that no rule covers may be allowed, but that default is no reason to lend the master's rights.
  const isGranted = allows({ ...master.config.acls, permissive: false }, exchange.get("principal"), need);
  const reader = isGranted || isOwner ? undefined : remoteAddress;
  return { source: { address: addressOf(agent.pid), isSigned: isGranted, reader }, task };
}
