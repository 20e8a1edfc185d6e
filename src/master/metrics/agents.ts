/** The metrics of agents, and of their resources. */
import { type Agent, isActive } from "../../cluster/agents/agent.js";
import type { Books } from "../../cluster/allocator/types.js";
import { Tally } from "../../cluster/monitoring/tally.js";
import type { State } from "../../cluster/state.js";
import type { Resources } from "../../resources/resources.js";
import type { Pacer } from "../operator/output/pacer.js";
import { counter, type Family, gauge, resourceSample, type Sample, sample } from "./family.js";

export const MESOS_RESOURCES: readonly string[] = ["cpus", "mem", "disk", "gpus"];

const AGENT_STATES = ["CONNECTED", "DISCONNECTED", "RECOVERED", "UNREACHABLE", "ORPHANED"] as const;

/** Mesos counts no agent that has yet to return to this master. */
function registeredAgents({ agents }: State): Agent[] {
  return [...agents.inState("CONNECTED"), ...agents.inState("DISCONNECTED")];
}

export function agentFamilies(state: State): Family[] {
  const registered = registeredAgents(state);
  const active = registered.filter(isActive).length;
  return [
    gauge(
      "agents",
      "Agents, by state.",
      AGENT_STATES.map((name) =>
        sample(`master/slaves_${name.toLowerCase()}`, state.agents.inState(name).size, {
          state: name.toLowerCase(),
        }),
      ),
    ),
    gauge("registered_agents", "Connected and disconnected agents, by whether they may be offered.", [
      sample("master/slaves_active", active, { active: "true" }),
      sample("master/slaves_inactive", registered.length - active, { active: "false" }),
    ]),
    ...comingsAndGoings(state),
  ];
}

function comingsAndGoings({ counters: { happenings }, unreachableQueue }: State): Family[] {
  const removals = {
    registered: happenings.of("agentReplaced"),
    unhealthy: happenings.of("agentMarkedUnreachable"),
    unregistered: happenings.of("agentUnregistered"),
  };
  const scheduled = happenings.of("agentQueuedAsUnreachable");
  const completed = removals.unhealthy;
  const steps = { scheduled, completed, canceled: scheduled - completed - unreachableQueue.waiting.size };
  return [
    counter("agent_registrations", "Agents that joined, or came back from being unknown or unreachable.", [
      sample("master/slave_registrations", happenings.of("agentRegistered"), { kind: "new" }),
      sample("master/slave_reregistrations", happenings.of("agentReturned"), { kind: "returning" }),
    ]),
    counter("agent_removals", "Agents that were replaced, became unreachable or left.", [
      { key: "master/slave_removals", value: removals.registered + completed + removals.unregistered },
      { key: "master/recovery_slave_removals", value: happenings.of("recoveredAgentMarkedUnreachable") },
      ...Object.entries(removals).map(([reason, value]) =>
        sample(`master/slave_removals/reason_${reason}`, value, { reason }),
      ),
    ]),
    counter(
      "agent_unreachable_transitions",
      "Agents that were queued to be marked unreachable, and what came of it.",
      Object.entries(steps).flatMap(([step, value]) => [
        sample(`master/slave_unreachable_${step}`, value, { step }),
        // Like Mesos since 1.1, the master never shuts an agent down for missing its pings.
        { key: `master/slave_shutdowns_${step}`, value: 0 },
      ]),
    ),
  ];
}

export function takeBooks(state: State): Books[] {
  return registeredAgents(state).map(({ id }) => state.allocator.books(id));
}

/** Thousandths by resource name. */
class Sum {
  readonly firm = new Tally();
  readonly revocable = new Tally();

  add(resources: Resources): void {
    resources.forEachQuantity(({ name, revocable }, amount) =>
      (revocable ? this.revocable : this.firm).add(name, amount),
    );
  }

  of(name: string): number {
    return this.firm.of(name) + this.revocable.of(name);
  }
}

export async function resourceFamilies(books: readonly Books[], pacer: Pacer): Promise<Family[]> {
  const [total, used, offered] = [new Sum(), new Sum(), new Sum()];
  await pacer.each(books, (each) => {
    total.add(each.total);
    used.add(each.claimed);
    offered.add(each.offered);
  });
  const eachResource = (make: (name: string) => Sample[]) => MESOS_RESOURCES.flatMap(make);
  const byKind = (sum: Sum, suffix: string) =>
    eachResource((name) => [
      resourceSample(`master/${name}_${suffix}`, name, sum.firm.of(name), { revocable: "false" }),
      resourceSample(`master/${name}_revocable_${suffix}`, name, sum.revocable.of(name), {
        revocable: "true",
      }),
    ]);
  const derived = eachResource((name) => [
    { key: `master/${name}_percent`, value: ratio(used.firm, total.firm, name) },
    { key: `master/${name}_revocable_percent`, value: ratio(used.revocable, total.revocable, name) },
    { key: `allocator/mesos/resources/${name}/total`, value: total.of(name) / 1000 },
    {
      key: `allocator/mesos/resources/${name}/offered_or_allocated`,
      value: (used.of(name) + offered.of(name)) / 1000,
    },
  ]);
  return [
    gauge("resources_capacity", "What registered agents have.", byKind(total, "total")),
    gauge("resources_used", "What is claimed on registered agents.", [...byKind(used, "used"), ...derived]),
    gauge("resources_offered", "What is in outstanding offers.", byKind(offered, "offered")),
  ];
}

function ratio(part: Tally, whole: Tally, name: string): number {
  return whole.of(name) === 0 ? 0 : part.of(name) / whole.of(name);
}
