import { offered } from "../support/scheduler.js";
import { PATIENCE_MS, waitFor } from "../support/wait.js";
import { type Churner, LONGER_THAN_A_RUN_SECONDS, portsOf } from "./churner.js";
import type { Witness } from "./witness.js";
import { SLOTS_PER_AGENT, type Workload } from "./workload.js";

type Violations = string[];

/**
 * Ends the workload, and lists every promise that was broken. The network must be healed first.
 * @param patienceMs How long the cluster has for each thing that it must do in the end.
 */
export async function judge(workload: Workload, patienceMs = PATIENCE_MS): Promise<Violations> {
  const { cluster, witness, churners } = workload;
  await workload.rest();
  const violations = await lostTeardowns(workload, patienceMs);
  await Promise.all(churners.map((churner) => churner.tearDown()));
  return [
    ...violations,
    ...(await unfinishedRemovals(workload, patienceMs)),
    ...(await lasting(patienceMs, () => [...witness.liveTasks()].map((id) => `Process left: ${id}`))),
    ...(await leakedResources(workload, patienceMs)),
    ...overlaps(witness),
    ...restarts(witness),
    ...churners.flatMap(({ endedUnasked }) => [...endedUnasked].map((id) => `Ended unasked: ${id}`)),
    ...cluster.agents.filter(({ process }) => !process.pid).map(({ hostname }) => `Exited: ${hostname}`),
    ...workload.errors.map((error) => `Scheduler failed: ${error}`),
  ];
}

export function overlaps(witness: Witness): Violations {
  return witness
    .starts()
    .filter((start) => start.foundSlotTaken)
    .map(({ taskId, slot }) => `Double booking: ${taskId} was given ${slot} while another task ran on it`);
}

function restarts(witness: Witness): Violations {
  const ids = witness.starts().map((start) => start.taskId);
  return ids.filter((id, index) => ids.indexOf(id) < index).map((id) => `Started twice: ${id}`);
}

/** Nothing but the one acknowledged call can have stopped these frameworks' tasks, or barred their ids. */
async function lostTeardowns(workload: Workload, patienceMs: number): Promise<Violations> {
  const { cluster, witness, acknowledgedTeardowns } = workload;
  const violations = await lasting(patienceMs, () =>
    liveTasksOf(witness, acknowledgedTeardowns).map((id) => `Teardown lost: ${id} still runs`),
  );
  for (const { id, options } of acknowledgedTeardowns) {
    const returning = await cluster.subscribe({
      id: { value: id },
      name: options.name,
      checkpoint: options.checkpoint,
      failover_timeout: LONGER_THAN_A_RUN_SECONDS,
    });
    returning.disconnect();
    if (returning.events[0]?.error?.message !== "Framework has been removed") {
      violations.push(`Teardown lost: ${options.name} was not refused as removed`);
    }
  }
  return violations;
}

function liveTasksOf(witness: Witness, churners: readonly Churner[]): string[] {
  return [...witness.liveTasks()].filter((id) => churners.some(({ taskIds }) => taskIds.has(id)));
}

async function unfinishedRemovals({ cluster, witness }: Workload, patienceMs: number): Promise<Violations> {
  const unfinished = await lasting(patienceMs, async () =>
    (await cluster.master.removals()).map((removal) => `Removal unfinished: ${JSON.stringify(removal)}`),
  );
  if (unfinished.length > 0) return unfinished;
  const running = witness.starts().filter((start) => witness.isRunning(start));
  return running.map(({ taskId }) => `Removal finished early: ${taskId} still runs`);
}

/** A newcomer that answers no offer must come to hold the whole cluster. */
async function leakedResources({ cluster }: Workload, patienceMs: number): Promise<Violations> {
  const newcomer = await cluster.subscribe({ name: "newcomer" });
  return lasting(patienceMs, () => {
    const rescinded = new Set(newcomer.events.map((event) => event.rescind?.offer_id.value));
    return cluster.agents.flatMap(({ hostname }) => {
      const held = newcomer.offers.filter(
        (offer) => offer.hostname === hostname && !rescinded.has(offer.id.value),
      );
      const [cpus, ports] = [offered(held, "cpus"), held.flatMap(portsOf).length];
      const isWhole = cpus === SLOTS_PER_AGENT && ports === SLOTS_PER_AGENT;
      return isWhole ? [] : `Not offered whole: ${hostname} offers ${cpus} cpus and ${ports} ports`;
    });
  });
}

/** The violations that do not clear in time. */
async function lasting(
  patienceMs: number,
  find: () => Violations | Promise<Violations>,
): Promise<Violations> {
  const deadlineMs = performance.now() + patienceMs;
  const settled = async () => {
    const violations = await find();
    return (violations.length === 0 || performance.now() > deadlineMs) && violations;
  };
  return waitFor("a check to settle", settled, Number.POSITIVE_INFINITY);
}
