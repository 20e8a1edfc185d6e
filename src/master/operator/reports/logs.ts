/** `/holdfast/logs`: a piece of a task's output, fetched from its agent. */

import { allows, Sight } from "../../../cluster/index.js";
import type { LogPiece } from "../../../reports/shapes.js";
import { addressOf } from "../../../wire/libprocess/pid.js";
import { connectionOf, lastHeader } from "../../../wire/server.js";
import { HttpError } from "../../http/exchange.js";
import { enforce } from "../../security/gate.js";
import { requiredValue } from "../endpoints/forms.js";
import type { Visit } from "../visit.js";
import { runIn } from "./runs.js";

export async function readLog(parameters: URLSearchParams, visit: Visit): Promise<LogPiece> {
  const [frameworkId, taskId] = [
    requiredValue(parameters, "framework_id"),
    requiredValue(parameters, "task_id"),
  ];
  const [file, offset] = [parameters.get("file") ?? "stdout", parameters.get("offset") ?? "0"];
  if (file !== "stdout" && file !== "stderr") throw new HttpError(400, "'file' must be stdout or stderr.");
  if (!/^-?\d{1,15}$/.test(offset))
    throw new HttpError(400, "'offset' must be a number of bytes. Below zero, it counts back from the end.");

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
      `The task's agent is ${agent?.state.name ?? "forgotten"}, and only it has the logs.`,
    );
  // A request that no rule covers may be allowed, but that default is no reason to lend the master's rights.
  const isGranted = allows({ ...master.config.acls, permissive: false }, exchange.get("principal"), need);
  const reader = isGranted || isOwner ? undefined : remoteAddress;
  const source = { address: addressOf(agent.pid), isSigned: isGranted, reader };
  const piece = await master.sandboxes.read(source, task, file, Number(offset));
  return { ...piece, data: piece.data.toString("base64") };
}
