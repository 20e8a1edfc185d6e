/** An operator's command as the history tells it, and who may read that. */

import { formatList } from "../../../reports/format.js";
import { reservationsOf } from "../../../resources/format.js";
import type { MachineID } from "../../../wire/generated/mesos.js";
import type { QuotaConfig } from "../../../wire/generated/quota.js";
import type { StoredHistory_Change } from "../../../wire/generated/registry.js";
import type { Action } from "../../access/acls.js";
import { machineKey } from "../../ids.js";
import type { OperatorCommand } from "../../inputs.js";
import { isWrittenOff } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import { machineKeyAt } from "../../model/machine.js";
import type { State } from "../../model/state.js";
import { resourcesNamedBy } from "../../validation/prepare.js";

/** Of the roles or machines of one command. */
const MAX_NAMED = 20;
const MAX_SUMMARY_CHARS = 2000;

type Change = Omit<StoredHistory_Change, "principal" | "address">;

/** Nothing for a command that only repeats itself. */
export function describeChange(state: State, command: OperatorCommand): Change | undefined {
  if (command.type === "handOver" && state.handOver) return undefined;
  const agentId = "agentId" in command ? command.agentId : undefined;
  const frameworkId = "frameworkId" in command ? command.frameworkId : undefined;
  const framework =
    frameworkId === undefined
      ? undefined
      : (state.frameworks.get(frameworkId) ?? state.tombstones.get(frameworkId));
  const host = agentId && state.agents.get(agentId)?.profile.info.hostname;
  const { summary, needs = [], ...subjects } = wordsFor(state, command, host, framework?.info.name);
  return {
    summary: summary.slice(0, MAX_SUMMARY_CHARS),
    agent_ids: agentId === undefined ? undefined : [agentId],
    framework_id: frameworkId,
    needs: framework ? [...needs, { action: "view_frameworks", object: framework.info.user }] : needs,
    ...subjects,
  };
}

function wordsFor(state: State, command: OperatorCommand, host = "", framework = ""): Change {
  switch (command.type) {
    case "teardown":
      return { summary: `Tore down ${framework}` };
    case "dropTombstone":
      return { summary: `Dropped the tombstone of ${framework}` };
    case "killTask": {
      const owner = state.frameworks.get(command.frameworkId);
      const tasks = (owner?.tasks.get(command.taskId) ?? []).filter(
        ({ tenancy }) => tenancy.agent.id === (command.agentId ?? tenancy.agent.id),
      );
      return {
        summary: `Killed the task ${command.taskId} of ${framework}`,
        task_id: command.taskId,
        agent_ids: tasks.filter(isClaimed).map(({ tenancy }) => tenancy.agent.id),
        needs: tasks.map(({ description }) => ({
          action: "view_tasks",
          object: description.user ?? owner?.info.user,
        })),
      };
    }
    case "drainAgent":
      return {
        summary: `Drained ${host}${command.config.mark_gone ? ", to be marked gone once it is empty" : ""}`,
      };
    case "deactivateAgent":
      return { summary: `Deactivated ${host}` };
    case "reactivateAgent":
      return { summary: `Reactivated ${host}` };
    case "markAgentGone":
      return { summary: `Marked ${host} as gone` };
    case "decideHeld": {
      const subject = [framework && `of ${framework}`, host && `on ${host}`].filter(Boolean).join(" ");
      return {
        summary: `${command.decision === "discard" ? "Discarded" : "Carried out"} the held ${command.kind} order ${subject}`,
      };
    }
    case "handOver":
      return { summary: "Began to hand the cluster over to Mesos" };
    case "operate": {
      const named = resourcesNamedBy(command.operation).slice(0, MAX_NAMED);
      const roles = new Set(named.flatMap(reservationsOf).flatMap(({ role }) => role ?? []));
      // Without their labels, which are never logged.
      const what = named.map(
        ({ name, scalar, disk }) =>
          `${name}${scalar ? `:${scalar.value}` : ""}${disk?.persistence ? ` as the volume ${disk.persistence.id}` : ""}`,
      );
      const needs = Array.from(roles, (object) => ({ action: "view_roles", object }));
      return {
        summary: `Applied ${command.operation.type} to ${formatList(what)} of ${formatList([...roles]) || "no role"} on ${host}`,
        needs,
      };
    }
    case "updateQuota":
      return aboutRoles("Set the quota of", "get_quotas", command.configs, (config) => {
        const { guarantees, limits } = config;
        return `guarantees ${amountsIn(guarantees)}, limits ${amountsIn(limits)}`;
      });
    case "createQuota":
      return aboutRoles("Set the quota of", "get_quotas", [command.request], ({ guarantee = [] }) =>
        guarantee.map(({ name, scalar }) => `${name}:${scalar?.value}`).join(";"),
      );
    case "removeQuota":
      return aboutRoles("Set the quota of", "get_quotas", [command], () => "none");
    case "updateWeights":
      return aboutRoles("Set the weight of", "view_roles", command.weights, ({ weight }) => String(weight));
    case "updateSchedule": {
      const machines = (command.schedule.windows ?? []).flatMap(({ machine_ids = [] }) => machine_ids);
      return aboutMachines(state, "Set the maintenance schedule, for", "get_maintenance_schedules", machines);
    }
    case "amendSchedule": {
      const { machine_ids = [], unavailability } = command.amendment;
      const verb = `${unavailability ? "Scheduled" : "Cancelled"} the maintenance of`;
      return aboutMachines(state, verb, "get_maintenance_schedules", machine_ids);
    }
    case "machinesDown":
      return aboutMachines(state, "Took down", "get_maintenance_statuses", command.machines);
    case "machinesUp":
      return aboutMachines(state, "Brought up", "get_maintenance_statuses", command.machines);
  }
}

function amountsIn(amounts: QuotaConfig["limits"]): string {
  return Array.from(amounts ?? [], ([name, { value }]) => `${name}:${value}`).join(";") || "none";
}

function aboutRoles<Item extends { readonly role?: string }>(
  verb: string,
  action: Action,
  items: readonly Item[],
  termsOf: (item: Item) => string,
): Change {
  const named = items
    .slice(0, MAX_NAMED)
    .map((item) => ({ object: item.role?.trim(), value: termsOf(item) }));
  const terms = named.map(({ object, value }) => `${object} (${value})`);
  return {
    summary: `${verb} ${formatList(terms, items.length) || "no role"}`,
    needs: named.map(({ object }) => ({ action, object })),
  };
}

function aboutMachines(state: State, verb: string, action: Action, machines: readonly MachineID[]): Change {
  const named = machines.slice(0, MAX_NAMED);
  const keys = new Set(named.map(machineKey));
  const agents = [...state.agents.values()].filter(
    (agent) => !isWrittenOff(agent) && keys.has(machineKeyAt(agent.pid, agent.profile.info)),
  );
  const names = named.map(({ hostname, ip }) => hostname || `${ip}`);
  return {
    summary: `${verb} ${formatList(names, machines.length) || "no machine"}`,
    agent_ids: agents.map(({ id }) => id),
    needs: [{ action }],
  };
}
