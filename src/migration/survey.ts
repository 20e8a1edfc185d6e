/** Reads all that a running master says of its cluster, but for tasks. It changes nothing. */

import { MasterError, tolerate } from "../client/errors.js";
import { exchange, understand } from "../client/http.js";
import { locateLeader } from "../client/leader.js";
import { Operator } from "../client/operator.js";
import type { Credential } from "../flags/credentials.js";
import { formatList } from "../reports/format.js";
import { FatalError } from "../system/errors.js";
import type { Schedule } from "../wire/generated/maintenance.js";
import type { Response_GetAgents, Response_GetFrameworks } from "../wire/generated/master.js";
import {
  AgentID,
  DrainInfo,
  type MachineID,
  type MasterInfo,
  TimeInfo,
  type WeightInfo,
} from "../wire/generated/mesos.js";
import type { QuotaConfig } from "../wire/generated/quota.js";
import { fromJsonValue, parseJson } from "../wire/json.js";

/** An agent as Mesos's own registry has it, which is the only place where it lists those that are away. */
export interface AbsentAgent {
  readonly id: AgentID;
  readonly fate: "RECOVERED" | "UNREACHABLE" | "GONE";
  readonly since?: TimeInfo;
  readonly drain?: DrainInfo;
  readonly deactivated?: boolean;
}

/** No tasks are among it. They change by the second, and agents know them better. */
export interface Survey {
  readonly master: MasterInfo | undefined;
  /** The leader's. */
  readonly url: URL;
  readonly showsRegistry: boolean;
  readonly agents: Response_GetAgents;
  readonly absentAgents: readonly AbsentAgent[];
  readonly frameworks: Response_GetFrameworks;
  /** Of frameworks that use the v0 driver, by id. */
  readonly driverPids: ReadonlyMap<string, string>;
  /** Frameworks that a Holdfast master is removing. */
  readonly removingIds: ReadonlySet<string>;
  readonly quotas: readonly QuotaConfig[];
  readonly weights: readonly WeightInfo[];
  readonly schedule: Schedule;
  readonly downMachines: readonly MachineID[];
}

/** A master is read again after this long, or if it is slow to answer, after several times as long as it took. */
export function pauseAfterSurveyMs(tookMs: number): number {
  return Math.max(100, 4 * tookMs);
}

export const WITHOUT_REGISTRY =
  "That master does not show its registry. Agents that are unreachable or gone are not imported, nor is anything that ACLs hide.";

/** @param unseenBefore What the last reading found only in the registry. */
export async function survey(
  master: string,
  credential: Credential | undefined,
  unseenBefore?: readonly string[],
): Promise<Survey> {
  const operator = new Operator({ master, credential });
  const leader = async () => (await operator.call({ type: "GET_MASTER" })).get_master?.master_info;
  const info = await leader();
  const { get_agents: agents = {} } = await operator.call({ type: "GET_AGENTS" });
  const { get_frameworks: frameworks = {} } = await operator.call({ type: "GET_FRAMEWORKS" });
  const { get_quota } = await operator.call({ type: "GET_QUOTA" });
  const { get_weights } = await operator.call({ type: "GET_WEIGHTS" });
  const { get_maintenance_schedule } = await operator.call({ type: "GET_MAINTENANCE_SCHEDULE" });
  const { get_maintenance_status } = await operator.call({ type: "GET_MAINTENANCE_STATUS" });

  const quotas = get_quota?.status.configs ?? [];
  const weights = get_weights?.weight_infos ?? [];

  const { url } = await locateLeader(master);
  const summary = await read(new URL("state-summary", url), credential, frameworksIn);
  // A standby does not redirect this one, so it is asked of whoever answered the last.
  const registryUrl = new URL("registrar(1)/registry", summary.url);
  // Holdfast has no such endpoint, and Mesos's --firewall_rules can forbid it.
  const registry = (await read(registryUrl, credential, registryIn).catch(tolerate(403, 404)))?.value;
  if ((await leader())?.id !== info?.id)
    throw new MasterError("Another master took over while it was read", 503);
  const schedule = get_maintenance_schedule?.schedule ?? {};
  const downMachines = get_maintenance_status?.status.down_machines ?? [];
  const scheduled = (schedule.windows ?? []).flatMap(({ machine_ids = [] }) => machine_ids);
  const shown = new Set(namesOf({ quotas, weights, scheduled, downMachines }));
  const unseen = (registry?.settings ?? []).filter((name) => !shown.has(name));
  // The registry is read last, so a setting that only it has may just be new. One that is missed twice is hidden.
  if (unseen.length > 0 && !unseenBefore) return survey(master, credential, unseen);
  const hidden = unseen.filter((name) => unseenBefore?.includes(name));
  if (hidden.length > 0)
    throw new FatalError(
      `The master hides ${formatList(hidden.slice(0, 10), hidden.length)}. Give a credential that may see everything.`,
    );
  return {
    master: info,
    url: new URL(".", summary.url),
    showsRegistry: registry !== undefined,
    agents,
    absentAgents: registry?.absentAgents ?? [],
    frameworks,
    ...summary.value,
    quotas,
    weights,
    schedule,
    downMachines,
  };
}

export async function flagOf(operator: Operator, flag: string): Promise<string | undefined> {
  const { get_flags } = await operator.call({ type: "GET_FLAGS" });
  return get_flags?.flags?.find(({ name }) => name === flag)?.value;
}

/** What only Mesos's registry shows. No ACL filters it. */
interface MesosRegistry {
  readonly absentAgents: readonly AbsentAgent[];
  /** Their names. */
  readonly settings: readonly string[];
}

function namesOf(
  lists: Record<"quotas" | "weights", readonly { role?: string }[]> &
    Record<"scheduled" | "downMachines", readonly MachineID[]>,
): string[] {
  return [
    ...lists.quotas.map(({ role }) => `the quota of ${role}`),
    ...lists.weights.map(({ role }) => `the weight of ${role}`),
    ...lists.scheduled.map((machine) => `the window of ${machineNameOf(machine)}`),
    ...lists.downMachines.map((machine) => `the shutdown of ${machineNameOf(machine)}`),
  ];
}

/** Part of a setting's name, which an export's file stores. */
export function machineNameOf({ hostname, ip }: MachineID): string {
  return [hostname?.toLowerCase(), ip].filter(Boolean).join(" at ");
}

async function read<T>(
  url: URL,
  credential: Credential | undefined,
  interpret: (json: unknown) => T,
): Promise<{ url: URL; value: T }> {
  const reply = await exchange(url, { credential });
  return { url: reply.url, value: understand(reply.url, () => interpret(parseJson(reply.body.toString()))) };
}

function frameworksIn(summary: unknown): Pick<Survey, "driverPids" | "removingIds"> {
  const { frameworks = [] } = summary as { frameworks?: { id: string; pid?: string; state?: string }[] };
  return {
    driverPids: new Map(frameworks.flatMap(({ id, pid }) => (pid ? [[id, pid]] : []))),
    removingIds: new Set(frameworks.filter(({ state }) => state === "REMOVING").map(({ id }) => id)),
  };
}

interface ListedSettings {
  readonly quota_configs?: { role: string }[];
  readonly weights?: { info: { role: string; weight: number } }[];
  readonly machines?: { machines?: { info: { id: MachineID; mode?: string } }[] };
}

function registryIn(registry: unknown): MesosRegistry {
  const { quota_configs: quotas = [], weights = [], machines = {} } = registry as ListedSettings;
  const machinesIn = (...modes: unknown[]) =>
    (machines.machines ?? []).flatMap(({ info }) => (modes.includes(info.mode) ? info.id : []));
  return {
    absentAgents: absentAgentsIn(registry),
    settings: namesOf({
      quotas,
      weights: weights.map(({ info }) => info).filter(({ weight }) => weight !== 1),
      scheduled: machinesIn("DRAINING", "DOWN"),
      downMachines: machinesIn("DOWN"),
    }),
  };
}

interface ListedAgent {
  readonly id?: unknown;
  readonly info?: { readonly id?: unknown };
  readonly timestamp?: unknown;
  readonly drain_info?: unknown;
  readonly deactivated?: boolean;
}

function absentAgentsIn(registry: unknown): AbsentAgent[] {
  const lists = registry as Record<string, { slaves?: ListedAgent[] } | undefined>;
  const fates = { slaves: "RECOVERED", unreachable: "UNREACHABLE", gone: "GONE" } as const;
  return Object.entries(fates).flatMap(([list, fate]) =>
    (lists[list]?.slaves ?? []).map(({ id, info, timestamp, drain_info, deactivated = false }) => ({
      id: fromJsonValue(AgentID, id ?? info?.id),
      fate,
      since: timestamp ? fromJsonValue(TimeInfo, timestamp) : undefined,
      drain: drain_info ? fromJsonValue(DrainInfo, drain_info) : undefined,
      deactivated,
    })),
  );
}
