import { deepStrictEqual, fail } from "node:assert";
import { Resources } from "../../resources/resources.js";
import type { Allocation } from "../allocator/types.js";
import { isWrittenOff } from "../model/agent.js";
import { isClaimed } from "../model/claim.js";
import { isRemovalHeld, isRemoving } from "../model/framework.js";
import { machineOf } from "../model/machine.js";
import type { Agent, Claim } from "../model/records.js";
import type { State } from "../model/state.js";

/** The agent's claims, each under its kind and id: "task t1". */
export function claimsOn(agent: Agent): [name: string, allocation: Allocation][] {
  const named: [string, Claim | undefined][] = [];
  for (const { tasks, executors } of agent.tenancies.values()) {
    for (const each of [...tasks.values(), ...executors.values()])
      named.push([`${each.kind} ${each.id}`, each]);
  }
  for (const { record, claim } of agent.operations.values()) named.push([`${record.info.type}`, claim]);
  return named.flatMap(([name, claim]) => (claim && isClaimed(claim) ? [[name, claim.allocation]] : []));
}

/** The allocator's sums must be those of the records, and offered + claimed + free must be the total. */
export function checkBooks(state: State): void {
  if (state.counters.happenings.of("unaccountedRelease") > 0) fail("A release was not accounted for");
  for (const agent of state.agents.values()) {
    const claims = claimsOn(agent).map(([, allocation]) => allocation);
    const offers = Array.from(agent.offers, ({ allocation }) => allocation);
    if (offers.length > 0 && agent.state.name !== "CONNECTED") fail(`${agent.id} is offered while away`);
    if (offers.length > 0 && agent.deactivated) fail(`${agent.id} is offered while deactivated`);
    if (agent.drain?.info.state === "DRAINED" && claims.length > 0)
      fail(`${agent.id} is DRAINED, yet has claims`);
    const { down, held } = machineOf(state, agent)?.record ?? {};
    if (down && (held ? offers.length > 0 : !isWrittenOff(agent))) fail(`${agent.id}'s machine is down`);
    if (isWrittenOff(agent)) {
      if (claims.length > 0) fail(`${agent.id} is written off, yet has claims`);
      continue;
    }
    const { total, offered, claimed, free, overcommitted } = state.allocator.books(agent.id);
    checkEqual(`The total of ${agent.id}`, total, agent.total);
    checkEqual(`What is claimed of ${agent.id}`, claimed.nonShared(), sumOf(claims));
    checkEqual(`What is offered of ${agent.id}`, offered.nonShared(), sumOf(offers));
    if (!overcommitted) checkEqual(`The sum for ${agent.id}`, Resources.sum([offered, claimed, free]), total);
    else if (offers.length > 0) fail(`${agent.id} is offered while it is overcommitted`);
  }
}

function sumOf(allocations: Allocation[]): Resources {
  return Resources.sum(allocations.map(({ resources }) => resources)).nonShared();
}

function checkEqual(what: string, actual: Resources, expected: Resources): void {
  if (!actual.equals(expected)) fail(`${what} is "${actual}", and should be "${expected}"`);
}

/** All that a restart must not forget, in an order that does not depend on how it came about. */
export function durableFacts(state: State): string[] {
  const facts = Array.from(
    state.tombstones.values(),
    ({ id, cause }) => `tombstone ${id} held=${cause.held}`,
  );
  for (const framework of state.frameworks.values()) {
    const { id, pid, hasSubscribed, predatesRegistry } = framework;
    facts.push(
      `framework ${id} pid=${pid} removing=${isRemoving(framework)} held=${isRemovalHeld(framework)}`,
    );
    facts.push(`framework ${id} subscribed=${hasSubscribed} predates=${predatesRegistry}`);
  }
  for (const { role, weight } of state.weights.values()) facts.push(`weight ${role} ${weight}`);
  for (const { role } of state.quotas.values()) facts.push(`quota ${role}`);
  for (const { name, weight, quota } of state.allocator.roles()) {
    const terms = `${weight} ${quota.guarantees} ${quota.limits}`.trim();
    if (terms !== "1") facts.push(`role ${name} ${terms}`);
  }
  for (const { key, record } of state.machines.values()) {
    const { window, position, down = false, held, answers = [] } = record;
    facts.push(
      `machine ${key} at ${window}.${position} down=${down} held=${held} ${answers.map(({ status }) => status.status)}`,
    );
  }
  for (const { id, state: phase, past } of [...state.frameworks.values(), ...state.frameworks.completed]) {
    const serials = [past.runs, past.unlisted, past.releases].map((list) =>
      list.inOrder().map(({ record }) => record.serial),
    );
    facts.push(
      `history of ${id} ${phase.name === "REMOVED" && past.removal?.record.serial}: ${serials.join(" | ")}`,
    );
  }
  for (const { record } of state.history.changes) facts.push(`change ${record.serial}`);
  for (const agent of state.agents.values()) {
    for (const fact of agentFacts(agent)) facts.push(`${agent.id}: ${fact}`);
  }
  return facts.sort();
}

function* agentFacts(agent: Agent): Iterable<string> {
  const standing = "sinceMs" in agent.state ? agent.state.name : "registered";
  yield `${standing} at ${agent.pid} with ${textOf(agent.total)}`;
  yield `deactivated=${agent.deactivated} drain=${agent.drain?.info.state}`;
  yield `held drain=${agent.drain?.held} gone=${agent.isHeldGone}`;
  for (const [id, { tasks, executors }] of agent.heldKills)
    yield `held kills ${[id, ...tasks, ...executors]}`;
  for (const [name, { frameworkId, role, resources }] of claimsOn(agent)) {
    yield `${name} of ${frameworkId} claims ${textOf(resources)} as ${role}`;
  }
  for (const { framework, tasks, executors } of agent.tenancies.values()) {
    for (const { id, state, progress, loss, kill } of tasks.values()) {
      const details = `queued=${progress.stage === "queued"} loss=${loss?.status.state} condemned=${loss?.isCondemned}`;
      yield `task ${id} of ${framework.id} is ${state} ${details} kill=${kill !== undefined}`;
    }
    for (const { id, stage, isCondemned } of executors.values()) {
      yield `executor ${id} of ${framework.id} queued=${stage === "queued"} condemned=${isCondemned}`;
    }
  }
  for (const { key, record } of agent.operations.values()) yield `${key} is ${record.latest_status.state}`;
  for (const [id, { tasks, executors }] of agent.writtenOff)
    yield `wrote off ${[id, ...tasks, ...executors]}`;
}

const texts = new WeakMap<Resources, string>();

function textOf(resources: Resources): string {
  const text = texts.get(resources) ?? String(resources).split(/;\s*/).sort().join(";");
  texts.set(resources, text);
  return text;
}

export function checkSameFacts(inMemory: string[], recovered: string[]): void {
  if (inMemory.length === recovered.length && inMemory.every((fact, at) => fact === recovered[at])) return;
  deepStrictEqual({ afterRestart: recovered }, { afterRestart: inMemory });
}
