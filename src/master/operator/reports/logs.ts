/** `/holdfast/logs`: a piece of a task's output, fetched from its agent. */
import type { LogPiece } from "../../../reports/shapes.js";
import { addressOf } from "../../../wire/libprocess/pid.js";
import { HttpError } from "../../http/exchange.js";
import { enforce } from "../../security/gate.js";
import { requiredValue } from "../endpoints/forms.js";
import type { Visit } from "../visit.js";

export async function readLog(parameters: URLSearchParams, visit: Visit): Promise<LogPiece> {
  const [frameworkId, taskId] = [
    requiredValue(parameters, "framework_id"),
    requiredValue(parameters, "task_id"),
  ];
  const [file, offset] = [parameters.get("file") ?? "stdout", parameters.get("offset") ?? "0"];
  if (file !== "stdout" && file !== "stderr") throw new HttpError(400, "'file' must be stdout or stderr.");
  if (!/^-?\d{1,15}$/.test(offset))
    throw new HttpError(400, "'offset' must be a number of bytes. Below zero, it counts back from the end.");

  const { task, user, agent } = await visit.take((snapshot) => {
    const survey = snapshot.survey();
    const found = survey.task(frameworkId, taskId, parameters.get("agent_id") ?? undefined);
    return { ...found, agent: found && survey.agents(found.task.agent_id.value)[0] };
  });
  if (!task)
    throw new HttpError(
      404,
      `Framework ${frameworkId} has no task ${taskId}. /holdfast/tasks lists the tasks.`,
    );
  const { master, exchange } = visit;
  enforce(master, exchange, { changes: false, need: { action: "access_sandboxes", object: user } });
  // Another program may have taken the port of an agent that is away.
  if (agent?.state.name !== "CONNECTED")
    throw new HttpError(
      502,
      `The task's agent is ${agent?.state.name ?? "forgotten"}, and only it has the logs.`,
    );
  const source = { address: addressOf(agent.pid), isSigned: exchange.get("principal") !== undefined };
  const piece = await master.sandboxes.read(source, task, file, Number(offset));
  return { ...piece, data: piece.data.toString("base64") };
}
