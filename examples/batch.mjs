// A framework that runs each argument as a shell command, and runs it again if it is lost.
//   node examples/batch.mjs 'echo one' 'sleep 2; echo two'
import { randomUUID } from "node:crypto";
import { userInfo } from "node:os";
import { MasterError, Scheduler } from "holdfast";

const NEEDS = Object.entries({ cpus: 0.5, mem: 64 });
const waiting = process.argv.slice(2);
/** @type {Map<string, string>} The commands that have been launched, by task id. */
const launched = new Map();

const scheduler = await Scheduler.subscribe({
  master: process.env.MESOS_MASTER ?? "127.0.0.1:5050",
  framework: { name: "batch", user: userInfo().username, checkpoint: true, failover_timeout: 60 },
});

/** @param {import("holdfast").Offer} offer */
function answer(offer) {
  const fits = NEEDS.every(([name, value]) =>
    offer.resources?.some((resource) => resource.name === name && (resource.scalar?.value ?? 0) >= value),
  );
  const command = fits ? waiting.shift() : undefined;
  if (command === undefined) return scheduler.decline(offer, { refuse_seconds: 1 });
  const task_id = { value: randomUUID() };
  launched.set(task_id.value, command);
  const resources = NEEDS.map(
    ([name, value]) => /** @type {const} */ ({ name, type: "SCALAR", scalar: { value } }),
  );
  const task = { name: command, task_id, agent_id: offer.agent_id, resources, command: { value: command } };
  return scheduler.launch(offer, [task], { refuse_seconds: 0 });
}

/** @param {import("holdfast").TaskStatus} status */
function note({ task_id, state }) {
  const command = launched.get(task_id.value);
  // An update can arrive twice.
  if (command === undefined || /STAGING|STARTING|RUNNING/.test(state)) return;
  launched.delete(task_id.value);
  console.log(`${state} ${command}`);
  if (state === "TASK_LOST") waiting.push(command);
  else if (state !== "TASK_FINISHED") process.exitCode = 1;
}

/** A call is lost with its master. The SUBSCRIBED that follows finds out what became of it. */
function outlive(/** @type {unknown} */ error) {
  if (!(error instanceof MasterError)) throw error;
}

// The loop acknowledges each update once it is handled, and subscribes again if the master goes away.
for await (const event of scheduler) {
  if (event.type === "SUBSCRIBED" && launched.size > 0) {
    const tasks = Array.from(launched.keys(), (value) => ({ task_id: { value } }));
    await scheduler.call({ type: "RECONCILE", reconcile: { tasks } }).catch(outlive);
  }
  if (event.type === "OFFERS")
    for (const offer of event.offers.offers ?? []) await answer(offer).catch(outlive);
  if (event.type === "UPDATE") note(event.update.status);
  if (event.type === "ERROR") throw new Error(event.error.message);
  if (waiting.length + launched.size === 0) await scheduler.teardown().catch(outlive);
}
