/**
 * An executor that shares no code with the agent. Its tasks run until killed, and it echoes messages. After
 * SHUTDOWN it writes the file `told`, and stays until the file `released` appears.
 */
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const { MESOS_AGENT_ENDPOINT, MESOS_FRAMEWORK_ID, MESOS_EXECUTOR_ID } = process.env;

/** @param {object} fields */
function call(fields) {
  const ids = { framework_id: { value: MESOS_FRAMEWORK_ID }, executor_id: { value: MESOS_EXECUTOR_ID } };
  return fetch(`http://${MESOS_AGENT_ENDPOINT}/api/v1/executor`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...ids, ...fields }),
  });
}

/** @param {object} task_id @param {string} state */
function update(task_id, state) {
  const uuid = Buffer.from(randomUUID().replaceAll("-", ""), "hex").toString("base64");
  const status = { task_id, state, source: "SOURCE_EXECUTOR", uuid };
  return call({ type: "UPDATE", update: { status } });
}

async function serve() {
  const response = await call({ type: "SUBSCRIBE", subscribe: {} });
  let unread = "";
  for await (const chunk of (response.ok && response.body) || []) {
    unread += Buffer.from(chunk).toString("latin1");
    for (let start = unread.indexOf("\n") + 1; start > 0; start = unread.indexOf("\n") + 1) {
      const end = start + Number.parseInt(unread, 10);
      if (end > unread.length) break;
      const { type, launch, kill, message } = JSON.parse(unread.slice(start, end));
      unread = unread.slice(end);
      if (type === "LAUNCH") await update(launch.task.task_id, "TASK_RUNNING");
      if (type === "KILL") await update(kill.task_id, "TASK_KILLED");
      if (type === "MESSAGE") await call({ type, message });
      if (type === "SHUTDOWN") writeFileSync("told", "");
    }
  }
}

setInterval(() => existsSync("released") && process.exit(0), 50);
for (;;)
  await serve().then(
    () => sleep(50),
    () => sleep(50),
  );
