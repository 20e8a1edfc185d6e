/** A cluster's settings, each as the operator's call that makes it. */

import { getOrAdd } from "../collections/sets.js";
import type { Window } from "../wire/generated/maintenance.js";
import { Call } from "../wire/generated/master.js";
import type { DrainConfig, MachineID, WeightInfo } from "../wire/generated/mesos.js";
import { equals } from "../wire/protobuf.js";
import { machineNameOf, type Survey } from "./survey.js";

export type Setting = Call & { readonly type: Exclude<Call["type"], "SUBSCRIBE" | undefined> };

/** By name, such as `the quota of web`, in the order in which they can be made. */
export type Settings = ReadonlyMap<string, Setting>;

/** What a master says of an agent that it keeps out of offers. */
export interface Service {
  readonly id: string;
  readonly deactivated?: boolean;
  readonly drain?: DrainConfig;
  readonly isGone?: boolean;
}

/** @param others Agents that the survey does not show. */
export function settingsOf(survey: Survey, others: readonly Service[] = []): Settings {
  const { agents, absentAgents, quotas, weights, schedule, downMachines } = survey;
  const services: Service[] = [
    ...others,
    ...absentAgents.map(({ id, deactivated, drain, fate }) => ({
      id: id.value,
      deactivated,
      drain: drain?.config,
      isGone: fate === "GONE",
    })),
    ...(agents.agents ?? []).map(({ agent_info, deactivated, drain_info }) => ({
      id: agent_info.id?.value ?? "",
      deactivated,
      drain: drain_info?.config,
    })),
  ];
  const settings = new Map<string, Setting>();
  for (const { id, deactivated, isGone } of services) {
    if (!deactivated || isGone) continue;
    const deactivate_agent = { agent_id: { value: id } };
    settings.set(`the deactivation of ${id}`, { type: "DEACTIVATE_AGENT", deactivate_agent });
  }
  for (const { id, drain, isGone } of services) {
    const mark_agent_gone = { agent_id: { value: id } };
    if (isGone) settings.set(`the end of ${id}`, { type: "MARK_AGENT_GONE", mark_agent_gone });
    else if (drain) settings.set(`the drain of ${id}`, drainOf(id, drain));
  }
  for (const quota of quotas.filter(({ guarantees, limits }) => guarantees?.size || limits?.size))
    settings.set(`the quota of ${quota.role}`, {
      type: "UPDATE_QUOTA",
      update_quota: { force: true, quota_configs: [quota] },
    });
  for (const weight of weights) settings.set(`the weight of ${weight.role}`, settingOfWeight(weight));
  for (const { machine_ids = [], unavailability } of schedule.windows ?? [])
    for (const machine of machine_ids) {
      const windows = [{ machine_ids: [machine], unavailability }];
      settings.set(`the window of ${machineNameOf(machine)}`, {
        type: "UPDATE_MAINTENANCE_SCHEDULE",
        update_maintenance_schedule: { schedule: { windows } },
      });
    }
  for (const machine of downMachines)
    settings.set(`the shutdown of ${machineNameOf(machine)}`, {
      type: "START_MAINTENANCE",
      start_maintenance: { machines: [machine] },
    });
  return settings;
}

export function settingOfWeight(weight: WeightInfo): Setting {
  return { type: "UPDATE_WEIGHTS", update_weights: { weight_infos: [weight] } };
}

function drainOf(id: string, { max_grace_period: grace, mark_gone = false }: DrainConfig): Setting {
  const nanoseconds = BigInt(grace?.nanoseconds ?? 0);
  const max_grace_period = grace && {
    seconds: Number(nanoseconds / 1_000_000_000n),
    nanos: Number(nanoseconds % 1_000_000_000n),
  };
  return { type: "DRAIN_AGENT", drain_agent: { agent_id: { value: id }, max_grace_period, mark_gone } };
}

export function machinesOf({
  update_maintenance_schedule: update,
  start_maintenance: start,
}: Setting): readonly MachineID[] {
  return update?.schedule.windows?.[0]?.machine_ids ?? start?.machines ?? [];
}

export function agentOf({ deactivate_agent, drain_agent, mark_agent_gone }: Setting): string | undefined {
  return (deactivate_agent ?? drain_agent ?? mark_agent_gone)?.agent_id.value;
}

/**
 * One call for each kind, which makes all of these that are of no agent.
 * @param kept The other side's own. A schedule is replaced whole, so its windows must be sent too.
 */
export function inBulk(chosen: Settings, kept: Settings): Setting[] {
  const all = <Item>(from: Settings, pick: (setting: Setting) => readonly Item[] | undefined) =>
    [...from.values()].flatMap((setting) => pick(setting) ?? []);
  const windowsIn = (from: Settings) =>
    all(from, (each) => each.update_maintenance_schedule?.schedule.windows);
  const quota_configs = all(chosen, (each) => each.update_quota?.quota_configs);
  const weight_infos = all(chosen, (each) => each.update_weights?.weight_infos);
  const machines = all(chosen, (each) => each.start_maintenance?.machines);
  const byTime = new Map<string, Window & { machine_ids: MachineID[] }>();
  for (const { machine_ids = [], unavailability } of windowsIn(new Map([...kept, ...chosen]))) {
    const time = `${unavailability.start.nanoseconds}+${unavailability.duration?.nanoseconds}`;
    getOrAdd(byTime, time, () => ({ machine_ids: [], unavailability })).machine_ids.push(...machine_ids);
  }
  const schedule = { windows: [...byTime.values()] };
  const calls: [readonly unknown[], Setting][] = [
    [quota_configs, { type: "UPDATE_QUOTA", update_quota: { force: true, quota_configs } }],
    [weight_infos, { type: "UPDATE_WEIGHTS", update_weights: { weight_infos } }],
    [windowsIn(chosen), { type: "UPDATE_MAINTENANCE_SCHEDULE", update_maintenance_schedule: { schedule } }],
    [machines, { type: "START_MAINTENANCE", start_maintenance: { machines } }],
  ];
  return calls.flatMap(([items, call]) => (items.length > 0 ? [call] : []));
}

export function isSame(a: Setting, b: Setting | undefined): boolean {
  return b !== undefined && equals(Call, a, b);
}
