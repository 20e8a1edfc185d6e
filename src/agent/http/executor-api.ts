import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { HTTPException } from "hono/http-exception";
import { Call } from "../../wire/generated/executor.js";
import type { TaskStatus } from "../../wire/generated/mesos.js";
import { isUuid } from "../../wire/uuid.js";
import { EventStream } from "../executors/event-stream.js";
import { acceptedType, badRequest, readCall } from "./calls.js";
import type { AgentView } from "./state.js";

/** Room for a resubscription that repeats many tasks and updates with their data. */
const MAX_CALL_BYTES = 16 * 1024 * 1024;

/** `/api/v1/executor`. */
export async function serveExecutorCall(
  agent: AgentView,
  { incoming, outgoing }: HttpBindings,
): Promise<Response> {
  // A page on a rebound DNS name could otherwise speak for an executor.
  if (incoming.headers.origin !== undefined)
    throw new HTTPException(403, { message: "A browser may not make executors' calls. Send no 'Origin'." });
  const call = await readCall(incoming, Call, MAX_CALL_BYTES);
  const accepted = new Response(null, { status: 202 });
  if (call.type === undefined) throw badRequest("The call has no known 'type'.");
  if (call.type === "HEARTBEAT") return accepted;
  const executor = agent.frameworks.customExecutor(call.framework_id.value, call.executor_id.value);
  if (executor === undefined)
    throw badRequest("No executor with this 'framework_id' and 'executor_id' runs here.");
  if (call.type !== "SUBSCRIBE" && !executor.isSubscribed)
    throw new HTTPException(403, { message: "Send SUBSCRIBE first." });

  switch (call.type) {
    case "SUBSCRIBE": {
      const subscribe = bodyOf(call, "subscribe");
      for (const { status } of subscribe.unacknowledged_updates ?? []) checked(call, status);
      executor.subscribe(new EventStream(outgoing, acceptedType(incoming)), subscribe);
      return RESPONSE_ALREADY_SENT;
    }
    case "UPDATE":
      executor.update(checked(call, bodyOf(call, "update").status));
      return accepted;
    case "MESSAGE":
      executor.tellFramework(bodyOf(call, "message").data);
      return accepted;
    case "UNKNOWN":
      throw new HTTPException(501, { message: "Send SUBSCRIBE, UPDATE, MESSAGE or HEARTBEAT." });
  }
}

function bodyOf<Field extends keyof Call>(call: Call, field: Field): NonNullable<Call[Field]> {
  const body = call[field];
  if (!body) throw badRequest(`A call of type ${call.type} needs '${field}'.`);
  return body;
}

function checked(call: Call, status: TaskStatus): TaskStatus {
  if (!status.uuid || !isUuid(status.uuid)) throw badRequest("'status.uuid' must be the 16 bytes of a UUID.");
  if (status.source !== "SOURCE_EXECUTOR") throw badRequest("'status.source' must be SOURCE_EXECUTOR.");
  if (status.state === "TASK_STAGING") throw badRequest("An executor may not report TASK_STAGING.");
  if (status.executor_id && status.executor_id.value !== call.executor_id.value) {
    throw badRequest("'status.executor_id' must be the call's 'executor_id'.");
  }
  return status;
}
