// A framework that keeps a web service running. Each instance has an agent, a port and a volume of its own.
//   node examples/service.mjs 'exec python3 -m http.server $PORT --bind 127.0.0.1 --directory data'
// Start it again with another command for a rolling update. docs/writing-a-framework.md explains it.
import { randomInt, randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { MasterError, Scheduler } from "holdfast";

/** @import { InverseOffer, Offer, Offer_Operation, Resource, TaskStatus, Unavailability } from "holdfast" */

const { MESOS_MASTER = "127.0.0.1:5050", INSTANCES = "2", STATE_FILE = "service.json" } = process.env;
const COMMAND = process.argv[2] ?? "";
if (COMMAND === "") throw new Error("Give the command that serves HTTP on $PORT.");
const ROLE = "web";
const RESTART_DELAY_MS = 5000;
/** How long before a maintenance window an instance stops. */
const NOTICE_MS = 60_000;
const ENDED = /^TASK_(FINISHED|FAILED|KILLED|ERROR|LOST|DROPPED|GONE|GONE_BY_OPERATOR|UNKNOWN)$/;

// What must outlive this process

/**
 * @typedef {object} Instance
 * @property {string} name Also the id of its volume.
 * @property {string} [agentId] Where its volume is, or was asked for.
 * @property {boolean} [hasVolume]
 * @property {{ id: string, command: string, address: string, isStopping?: boolean }} [task]
 * @property {string} [goodCommand] The last that was healthy.
 * @property {number} [notBeforeMs]
 */

/** @type {{ frameworkId?: string, instances: Instance[] }} */
const state = existsSync(STATE_FILE) ? JSON.parse(readFileSync(STATE_FILE, "utf8")) : { instances: [] };
const { instances } = state;
while (instances.length < Number(INSTANCES)) instances.push({ name: `web-${instances.length}` });

/** A crash leaves the old file or the new one. Call it before the call that it tells of. */
function save() {
  writeFileSync(`${STATE_FILE}.new`, JSON.stringify(state, null, 2), { flush: true });
  renameSync(`${STATE_FILE}.new`, STATE_FILE);
}

const scheduler = await Scheduler.subscribe({
  master: MESOS_MASTER,
  framework: {
    id: state.frameworkId,
    name: "web",
    user: userInfo().username,
    roles: [ROLE],
    failover_timeout: 7 * 24 * 3600,
    checkpoint: true,
    capabilities: [{ type: "MULTI_ROLE" }, { type: "RESERVATION_REFINEMENT" }, { type: "PARTITION_AWARE" }],
  },
});
state.frameworkId = scheduler.frameworkId.value;
save();

// Updates and reconciliation

/** @type {Set<Instance>} Not stored: only the master can say what is healthy now. */
const healthy = new Set();

/** @param {TaskStatus} status */
async function note(status) {
  const instance = instances.find(({ task }) => task?.id === status.task_id.value);
  const task = instance?.task;
  const isRunning = status.state === "TASK_RUNNING";
  // It was given up for lost and has come back, or its kill was lost.
  if (isRunning && (!task || task.isStopping)) return scheduler.kill(status.task_id);
  if (!task) return;
  if (isRunning && status.healthy) {
    if (!healthy.has(instance)) console.log(`${instance.name} is healthy at http://${task.address}`);
    healthy.add(instance);
    instance.goodCommand = task.command;
  } else {
    console.log(`${instance.name} is ${status.state} ${status.message ?? ""}`);
    healthy.delete(instance);
  }
  if (ENDED.test(status.state)) instance.task = undefined;
  if (/FINISHED|FAILED|ERROR/.test(status.state)) instance.notBeforeMs = Date.now() + RESTART_DELAY_MS;
  save();
}

/** Asks about each task that is in doubt. With none, the empty list asks for all that the master knows. */
function reconcile() {
  const tasks = instances
    .filter((instance) => !healthy.has(instance))
    .flatMap(({ task, agentId }) => (task ? [{ task_id: task.id, agent_id: agentId }] : []));
  return scheduler.call({ type: "RECONCILE", reconcile: { tasks } });
}

// Offers: a volume first, and then a task on it

/** @type {(name: string, value: number) => Resource} */
const reserved = (name, value) => ({
  name,
  type: "SCALAR",
  scalar: { value },
  reservations: [{ type: "DYNAMIC", role: ROLE }],
});
const COMPUTE = [reserved("cpus", 0.5), reserved("mem", 128)];
const DISK = reserved("disk", 64);

/** @type {(offer: Offer, needs: Resource[], isReserved: boolean) => boolean} */
const has = ({ resources = [] }, needs, isReserved) =>
  needs.every((need) =>
    resources.some(
      ({ name, scalar, disk, reservations }) =>
        name === need.name &&
        !disk &&
        (isReserved ? reservations?.[0]?.type === "DYNAMIC" : !reservations) &&
        (scalar?.value ?? 0) >= (need.scalar?.value ?? 0),
    ),
  );

/** @param {Offer} offer */
function answer(offer) {
  const agentId = offer.agent_id.value;
  const volumeOf = (/** @type {Instance} */ { name }) =>
    offer.resources?.find(({ disk }) => disk?.persistence?.id === name);
  // The volume decides, since an agent that returns from maintenance has a new id.
  const instance =
    instances.find(volumeOf) ??
    instances.find((each) => each.agentId === agentId) ??
    instances.find((each) => each.agentId === undefined);
  if (
    instance &&
    !instance.task &&
    !isDue(offer.unavailability) &&
    Date.now() > (instance.notBeforeMs ?? 0)
  ) {
    const volume = volumeOf(instance);
    const ports = offer.resources?.find(({ name }) => name === "ports");
    if (volume && ports && has(offer, COMPUTE, true)) return launch(instance, offer, volume, ports);
    const needs = [...COMPUTE, DISK];
    if (!volume && !instance.hasVolume && (has(offer, needs, true) || has(offer, needs, false)))
      return createVolume(instance, offer);
  }
  return scheduler.decline(offer, { refuse_seconds: 1 });
}

/** @type {(instance: Instance, offer: Offer) => Promise<void>} */
function createVolume(instance, offer) {
  instance.agentId = offer.agent_id.value;
  save();
  /** @type {Resource} */
  const volume = {
    ...DISK,
    disk: { persistence: { id: instance.name }, volume: { container_path: "data", mode: "RW" } },
  };
  /** @type {Offer_Operation[]} */
  const operations = [{ type: "CREATE", create: { volumes: [volume] } }];
  // An earlier try may have got as far as the reservation.
  if (!has(offer, [DISK], true))
    operations.unshift({ type: "RESERVE", reserve: { resources: [...COMPUTE, DISK] } });
  return scheduler.call({
    type: "ACCEPT",
    accept: { offer_ids: [offer.id], operations, filters: { refuse_seconds: 0 } },
  });
}

/** @type {(instance: Instance, offer: Offer, volume: Resource, ports: Resource) => Promise<void>} */
function launch(instance, offer, volume, ports) {
  const [range] = ports.ranges?.range ?? [];
  // Not the first: agents that share a machine, as under `holdfast local`, offer the same ports.
  const port = randomInt(Number(range?.begin), Number(range?.end) + 1);
  // A new command is tried on one instance at a time, so a bad one cannot spread.
  const isItsTurn = instance === instances.find(({ goodCommand }) => goodCommand !== COMMAND);
  const command = isItsTurn ? COMMAND : (instance.goodCommand ?? COMMAND);
  const task = { id: `${instance.name}.${randomUUID()}`, command, address: `${offer.hostname}:${port}` };
  Object.assign(instance, { task, agentId: offer.agent_id.value, hasVolume: true });
  save();
  return scheduler.launch(
    offer,
    [
      {
        name: instance.name,
        task_id: task.id,
        agent_id: offer.agent_id,
        resources: [...COMPUTE, volume, { ...ports, ranges: { range: [{ begin: port, end: port }] } }],
        command: { value: command, environment: { variables: [{ name: "PORT", value: String(port) }] } },
        health_check: {
          type: "HTTP",
          http: { port, path: "/" },
          delay_seconds: 0,
          interval_seconds: 1,
          grace_period_seconds: 30,
          consecutive_failures: 5,
        },
      },
    ],
    { refuse_seconds: 0 },
  );
}

// Rolling updates and maintenance

/** @param {Instance} instance */
async function stop(instance) {
  if (!instance.task) return;
  instance.task.isStopping = true;
  healthy.delete(instance);
  save();
  await scheduler.kill(instance.task.id);
}

async function roll() {
  const outdated = instances.find(({ task }) => task?.command !== COMMAND);
  if (outdated && healthy.size === instances.length) await stop(outdated);
}

/** @param {Unavailability | undefined} window */
function isDue(window) {
  if (!window) return false;
  const startMs = Number(window.start.nanoseconds) / 1e6;
  const endMs = startMs + Number(window.duration?.nanoseconds ?? Infinity) / 1e6;
  return startMs - NOTICE_MS < Date.now() && Date.now() < endMs;
}

/** @param {InverseOffer} request */
async function makeWay({ id, agent_id, unavailability }) {
  const instance = instances.find(({ task, agentId }) => task && agentId === agent_id?.value);
  // The master asks again when the filter ends, so neither answer is final.
  const answer = { inverse_offer_ids: [id], filters: { refuse_seconds: 5 } };
  if (instance && instances.some((other) => other !== instance && !healthy.has(other)))
    return scheduler.call({ type: "DECLINE_INVERSE_OFFERS", decline_inverse_offers: answer });
  await scheduler.call({ type: "ACCEPT_INVERSE_OFFERS", accept_inverse_offers: answer });
  if (instance && isDue(unavailability)) await stop(instance);
}

// The loop

/** A call can be lost with its master. Reconciliation, or the next offer, shows what became of it. */
function outlive(/** @type {unknown} */ error) {
  if (!(error instanceof MasterError)) throw error;
  console.error(error.message);
}

for await (const event of scheduler) {
  if (event.type === "ERROR") throw new Error(event.error.message);
  if (event.type === "SUBSCRIBED") healthy.clear();
  if (event.type === "SUBSCRIBED" || event.type === "HEARTBEAT") await reconcile().catch(outlive);
  if (event.type === "UPDATE") await note(event.update.status).then(roll).catch(outlive);
  if (event.type === "OFFERS")
    for (const offer of event.offers.offers ?? []) await answer(offer).catch(outlive);
  if (event.type === "INVERSE_OFFERS")
    for (const request of event.inverse_offers.inverse_offers ?? []) await makeWay(request).catch(outlive);
}
