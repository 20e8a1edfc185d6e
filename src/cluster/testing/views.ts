import { deepStrictEqual, ok, strictEqual } from "node:assert/strict";
import { Tally } from "../../collections/tally.js";
import type { Cluster } from "../cluster.js";
import { isActive, isUnreachable } from "../model/agent.js";
import { claimsOf } from "../model/claim.js";
import type { Agent, Task, Work } from "../model/records.js";
import { workIn } from "../model/tenancy.js";
import { type AgentFacts, factsOf, healthOf, outOfReachStatus, shownTask } from "../projections/messages.js";
import type { AgentView } from "../projections/views.js";

/** Fails if a read or a scrape could show anything but what a walk over the live records would. */
export function checkViews({ state: { agents, frameworks }, views }: Cluster): void {
  const live = [...agents.values()];
  const shownAgents = [...views.agents.freeze()];
  strictEqual(shownAgents.length, live.length, "An agent is shown twice, or not at all");
  strictEqual(views.activeAgentCount, live.filter(isActive).length);
  for (const [index, agent] of live.entries()) checkAgent(shownAgents[index] as AgentView, agent);
  const owners = [...live, ...frameworks.values()].filter(
    ({ tenancies }) => workIn(tenancies.values()).length,
  );
  strictEqual(views.ownerCount, owners.length, "The views keep an agent or a framework without work");

  for (const framework of [...frameworks.values(), ...frameworks.completed]) {
    const shown = views.of(framework);
    const work = workIn(framework.tenancies.values());
    const tasks = work.filter((each) => each.kind === "task");
    const isApart = (task: Task) => isUnreachable(task.tenancy.agent) || outOfReachStatus(task) !== undefined;
    checkCopies(
      shown.tasks.freeze(),
      tasks.filter((task) => !isApart(task)),
    );
    checkCopies(shown.unreachableTasks.freeze(), tasks.filter(isApart));
    checkCopies(
      shown.executors.freeze(),
      work.filter((each) => each.kind === "executor"),
    );

    const [states, claimed] = [new Tally(), new Tally()];
    for (const task of tasks) states.add(shownTask(task).state);
    for (const { resources } of claimsOf(work))
      resources.forEachQuantity(({ name }, amount) => claimed.add(name, amount));
    deepStrictEqual(withoutZeros(shown.taskStates), withoutZeros(states));
    const health = new Tally();
    for (const each of tasks.flatMap((task) => healthOf(task) ?? [])) health.add(each);
    deepStrictEqual(withoutZeros(shown.health), withoutZeros(health));
    deepStrictEqual(withoutZeros(shown.claimed), withoutZeros(claimed));
  }
}

function checkAgent(view: AgentView, agent: Agent): void {
  const facts = factsOf(agent);
  const isCurrent =
    (Object.keys(facts) as (keyof AgentFacts)[]).every((name) => view[name] === facts[name]) &&
    areSame([...view.claimed], claimsOf([...view.work, ...agent.operations.values()])) &&
    areSame(
      [...view.offered],
      Array.from(agent.offers, ({ allocation }) => allocation),
    );
  ok(isCurrent, `Agent ${agent.id} is shown stale`);
  checkCopies(view.work, workIn(agent.tenancies.values()));
}

function areSame(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((each, index) => each === b[index]);
}

function checkCopies(copies: Iterable<Work>, live: readonly Work[]): void {
  const unseen = new Set(live);
  for (const work of copies) {
    const { tasks, executors } = work.tenancy;
    const original = work.kind === "task" ? tasks.get(work.id) : executors.get(work.id);
    ok(original && unseen.delete(original), `${work.kind} ${work.id} is shown where it is not`);
    ok(
      work !== original && areSame(shownOf(work), shownOf(original)),
      `${work.kind} ${work.id} is shown stale`,
    );
  }
  ok(unseen.size === 0, "A task or executor is not shown");
}

/** All that a read looks at. Each is immutable, so an identical one is a current one. */
function shownOf(work: Work): unknown[] {
  if (work.kind === "executor") return [work.endedBy, work.allocation, work.isCondemned, work.info];
  const { endedBy, allocation, description, state, statuses, loss, delivering } = work;
  return [
    endedBy,
    allocation,
    description,
    state,
    statuses,
    loss,
    delivering?.state,
    delivering?.uuid.join(),
  ];
}

function withoutZeros(tally: Tally): Map<string, number> {
  return new Map([...tally].filter(([, amount]) => amount !== 0));
}
