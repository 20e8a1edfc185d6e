import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { type Agent, isActive } from "../agents/agent.js";
import { factsOf as agentFactsOf } from "../events/agent-report.js";
import type { ShownAgent } from "../monitoring/agent-display.js";
import { isUnreachable, type Shown, type Work } from "../monitoring/display.js";
import { Tally } from "../monitoring/tally.js";
import type { State } from "../state.js";
import { claimsOf } from "../work/claims.js";
import { isOutOfReach, shownTask } from "../work/task.js";
import type { Tenancy } from "../work/tenancy.js";

/** Fails if a read or a scrape could show anything but what a walk over the live records would. */
export function checkDisplay({ agents, frameworks, display }: State): void {
  checkAgents([...display.agents.freeze()], [...agents.values()]);
  strictEqual(display.agents.activeCount, [...agents.values()].filter(isActive).length);
  for (const framework of [...frameworks.values(), ...frameworks.completed]) {
    const shown = display.of(framework);
    const work = workIn(framework.tenancies.values());
    const tasks = work.filter((each) => each.kind === "task");
    const apart = tasks.filter((task) => isUnreachable(task.tenancy.agent) || isOutOfReach(task));
    checkList(
      shown.tasks.freeze(),
      tasks.filter((task) => !apart.includes(task)),
    );
    checkList(shown.unreachableTasks.freeze(), apart);
    checkList(
      shown.executors.freeze(),
      work.filter((each) => each.kind === "executor"),
    );

    ok(
      areSame([...shown.offers.freeze()], [...framework.offers]),
      "The offers shown are not those that are out",
    );

    const [states, claimed] = [new Tally(), new Tally()];
    for (const task of tasks) states.add(shownTask(task).state);
    for (const { allocation } of work.filter((each) => each.claimed))
      allocation.resources.forEachQuantity(({ name }, amount) => claimed.add(name, amount));
    deepStrictEqual(withoutZeros(shown.taskStates), withoutZeros(states));
    deepStrictEqual(withoutZeros(shown.claimed), withoutZeros(claimed));
  }
}

function checkAgents(shown: readonly ShownAgent[], live: readonly Agent[]): void {
  strictEqual(shown.length, live.length, "An agent is shown twice, or not at all");
  for (const [index, agent] of live.entries()) {
    const { facts, state, work, operationClaims, offered } = shown[index] as ShownAgent;
    const isCurrent =
      state === agent.state.name &&
      areSame(Object.values(facts), Object.values(agentFactsOf(agent))) &&
      areSame(operationClaims, claimsOf([], agent.operations.values())) &&
      areSame(
        offered,
        Array.from(agent.offers, ({ allocation }) => allocation),
      );
    ok(isCurrent, `Agent ${agent.id} is shown stale`);
    checkList(work, workIn(agent.tenancies.values()));
  }
}

function areSame(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((each, index) => each === b[index]);
}

function workIn(tenancies: Iterable<Tenancy>): Work[] {
  return [...tenancies].flatMap(({ tasks, executors }) => [...tasks.values(), ...executors.values()]);
}

function checkList(frozen: Iterable<Shown>, live: readonly Work[]): void {
  const unseen = new Set(live);
  for (const { work, isAgentUnreachable } of frozen) {
    const { tasks, executors, agent } = work.tenancy;
    const original = work.kind === "task" ? tasks.get(work.id) : executors.get(work.id);
    ok(original && unseen.delete(original), `${work.kind} ${work.id} is shown where it is not`);
    const isCurrent = areSame(factsOf(work), factsOf(original));
    ok(isCurrent && isAgentUnreachable === isUnreachable(agent), `${work.kind} ${work.id} is shown stale`);
  }
  ok(unseen.size === 0, "A task or executor is not shown");
}

/** All that a read looks at. Each is immutable, so an identical one is a current one. */
function factsOf(work: Work): unknown[] {
  const common = [work.claimed, work.condemned, work.allocation];
  if (work.kind === "executor") return [...common, work.info];
  const { description, state, statuses, told, delivering } = work;
  return [...common, description, state, statuses, told, delivering?.state, delivering?.uuid.join()];
}

function withoutZeros(tally: Tally): Map<string, number> {
  return new Map([...tally].filter(([, amount]) => amount !== 0));
}
