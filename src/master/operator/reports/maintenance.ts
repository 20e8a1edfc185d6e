/** `/holdfast/maintenance`: the scheduled machines, with their agents and who has yet to answer. */

import type { AgentBooks, AgentView, MachineView } from "../../../cluster/index.js";
import { isClaimed, machineKeyAt, type Sight, windowAt } from "../../../cluster/index.js";
import { filtered, mapped } from "../../../collections/iterables.js";
import { addTo } from "../../../collections/sets.js";
import type { FrameworkRef, MachineRow } from "../../../reports/shapes.js";
import { nowMs } from "../../../system/clock.js";
import { parsePid } from "../../../wire/libprocess/pid.js";
import type { Read } from "../visit.js";
import { keyFor, type LazyPage, type Listing, pageOf, pagingIn, queryIn, select } from "./paging.js";
import { agentRef, frameworkRef } from "./values.js";

const MAX_NEAR_MISSES = 5;
const WINDOWS = ["CURRENT", "COMING", "PAST"] as const;

const MACHINES: Listing<MachineView> = {
  states: WINDOWS,
  idOf: ({ key }) => key,
  hasName: ({ id }, name) => id.hostname === name,
  hasState: (machine, name) => timesOf(machine).window === name,
  isLive: (machine) => timesOf(machine).window !== "PAST",
  mentions: () => false,
};

export function maintenanceReport(
  parameters: URLSearchParams,
  sight: Sight,
): Read<{ machines: MachineView[]; agents: AgentBooks[] }, LazyPage<MachineRow>> {
  const [query, paging] = [queryIn(parameters, MACHINES), pagingIn(parameters)];
  return {
    take: (snapshot) => ({ machines: snapshot.machines(), agents: snapshot.agentBooks() }),
    show: async ({ machines, agents }, pacer) => {
      const byName = new Map<string | undefined, Set<AgentView>>();
      await pacer.each(agents, ({ agent, books }) => {
        for (const name of books ? [agent.profile.info.hostname.toLowerCase(), ipOf(agent)] : [])
          addTo(byName, name, agent);
      });
      const rowOf = (machine: MachineView) => {
        const { hostname, ip } = machine.id;
        const near = new Set([hostname?.toLowerCase(), ip].flatMap((name) => [...(byName.get(name) ?? [])]));
        return machineRow(machine, [...near], sight);
      };
      return pageOf(pacer, await select(pacer, machines, MACHINES, query), paging, keyOf, rowOf);
    },
  };
}

function timesOf({ unavailability }: MachineView) {
  const { start, duration } = unavailability;
  const starts_at = Number(start.nanoseconds) / 1e9;
  const ends_at = duration && starts_at + Number(duration.nanoseconds) / 1e9;
  return { starts_at, ends_at, window: windowAt(unavailability, nowMs()) };
}

function keyOf(machine: MachineView): string {
  const { window, starts_at } = timesOf(machine);
  return keyFor(WINDOWS.indexOf(window), `${Math.round(starts_at)} ${machine.key}`);
}

const ipOf = ({ pid }: AgentView) => parsePid(pid)?.host ?? "";

function machineRow(machine: MachineView, near: readonly AgentView[], sight: Sight): MachineRow {
  const on = near.filter(({ pid, profile }) => machineKeyAt(pid, profile.info) === machine.key);
  const misses = on.length > 0 ? [] : near.slice(0, MAX_NEAR_MISSES);
  return {
    hostname: machine.id.hostname,
    ip: machine.id.ip,
    ...timesOf(machine),
    is_down: machine.isDown,
    agents: on.map(agentRef),
    near_misses: misses.map((agent) => ({ ...agentRef(agent), ip: ipOf(agent) })),
    answers: machine.answers && answersOn(on, machine.answers, sight),
  };
}

function answersOn(agents: readonly AgentView[], given: NonNullable<MachineView["answers"]>, sight: Sight) {
  const groups = {
    accepted: new Map<string, FrameworkRef>(),
    declined: new Map<string, FrameworkRef>(),
    awaited: new Map<string, FrameworkRef>(),
  };
  for (const agent of agents) {
    const frameworks = new Set(mapped(filtered(agent.work, isClaimed), ({ tenancy }) => tenancy.framework));
    for (const { id, info } of frameworks) {
      const answer = given.find(
        ({ agent_id, status }) => agent_id === agent.id && status.framework_id.value === id,
      );
      const group = !answer ? "awaited" : answer.status.status === "ACCEPT" ? "accepted" : "declined";
      if (sight.framework(info)) groups[group].set(id, frameworkRef({ id, info }));
    }
  }
  return {
    accepted: [...groups.accepted.values()],
    declined: [...groups.declined.values()],
    awaited: [...groups.awaited.values()],
  };
}
