/** Whether an operator may give a command. What the ACLs hide from a caller, that caller cannot change. */

import { type Action, denial, type Need } from "../../access/acls.js";
import { needsForEach, needsOfOperation } from "../../access/needs.js";
import type { Sight } from "../../access/sight.js";
import { type OperatorCommand, type Refusal, refuse } from "../../inputs.js";
import { findHeldOrder } from "../../model/held-orders.js";
import type { State } from "../../model/state.js";
import { usualCommandFor } from "./held-orders.js";

/** Mesos has no such commands. */
const OWN_COMMANDS: ReadonlySet<OperatorCommand["type"]> = new Set([
  "killTask",
  "dropTombstone",
  "decideHeld",
]);

/** The list that shows what another one changes. Their objects are the same. */
const SHOWN_BY: Partial<Record<Action, Action>> = {
  update_quotas: "get_quotas",
  update_weights: "view_roles",
  update_maintenance_schedules: "get_maintenance_schedules",
  start_maintenances: "get_maintenance_statuses",
  stop_maintenances: "get_maintenance_statuses",
};

export function refusalOfCommand(state: State, command: OperatorCommand, sight: Sight): Refusal | undefined {
  const [{ acls }, needs] = [state.config, needsOfCommand(state, command)];
  const isHidden = !sight.isComplete && !seesSubject(state, command, needs, sight);
  if (isHidden && OWN_COMMANDS.has(command.type))
    return refuse("notFound", "Nothing that you may see has that id.");
  const problem = denial(acls, command.principal, needs);
  if (problem !== undefined) return refuse("forbidden", problem);
  // Mesos asks only the list for the change. So a rule there that allows it stands, but a lack of rules does not.
  const lack = isHidden ? denial({ ...acls, permissive: false }, command.principal, needs) : undefined;
  if (lack === undefined) return undefined;
  return refuse(
    "forbidden",
    `${lack}. The ACLs hide this from the caller, so only a rule can allow the change`,
  );
}

/** A kill looks for its task among those that the caller sees. No ACL hides an agent. */
function seesSubject(state: State, command: OperatorCommand, needs: readonly Need[], sight: Sight): boolean {
  switch (command.type) {
    case "teardown":
    case "killTask":
    case "dropTombstone": {
      const known = state.frameworks.get(command.frameworkId) ?? state.tombstones.get(command.frameworkId);
      return !known || sight.framework(known.info);
    }
    case "decideHeld": {
      const order = findHeldOrder(state, command);
      return !order || sight.heldOrder(order);
    }
    case "operate":
      return sight.operation(command.operation);
    default:
      return needs.every(({ action, object }) => !SHOWN_BY[action] || sight.may(SHOWN_BY[action], object));
  }
}

export function needsOfCommand(state: State, command: OperatorCommand): Need[] {
  switch (command.type) {
    // Mesos has no list for this. Whoever may end all of a framework's tasks may end one.
    case "killTask":
    case "teardown": {
      const framework = state.frameworks.get(command.frameworkId);
      return framework ? [{ action: "teardown_frameworks", object: framework.info.principal }] : [];
    }
    case "decideHeld": {
      // The rest are about one framework's work.
      const { frameworkId } = command;
      const like = usualCommandFor(state, command) ?? (frameworkId && { type: "teardown", frameworkId });
      return like ? needsOfCommand(state, like) : [];
    }
    case "dropTombstone":
      return [{ action: "teardown_frameworks" }];
    case "handOver":
      // It stops everyone else's changes to these.
      return [
        { action: "update_quotas" },
        { action: "update_weights" },
        { action: "update_maintenance_schedules" },
        { action: "drain_agents" },
        { action: "teardown_frameworks" },
        // What its caller cannot see would be left behind.
        ...Array.from(state.quotas.keys(), (object) => ({ action: "get_quotas", object }) as const),
        ...Array.from(state.weights.keys(), (object) => ({ action: "view_roles", object }) as const),
        ...(state.machines.size > 0
          ? ([{ action: "get_maintenance_schedules" }, { action: "get_maintenance_statuses" }] as const)
          : []),
      ];
    case "operate":
      return needsOfOperation(command.operation, state.agents.get(command.agentId)?.total);
    case "updateSchedule":
    case "amendSchedule":
      return [{ action: "update_maintenance_schedules" }];
    case "machinesDown":
      return [{ action: "start_maintenances" }];
    case "machinesUp":
      return [{ action: "stop_maintenances" }];
    case "drainAgent":
      return command.config.mark_gone
        ? [{ action: "drain_agents" }, { action: "mark_agents_gone" }]
        : [{ action: "drain_agents" }];
    case "deactivateAgent":
      return [{ action: "deactivate_agents" }];
    case "reactivateAgent":
      return [{ action: "reactivate_agents" }];
    case "markAgentGone":
      return [{ action: "mark_agents_gone" }];
    case "updateQuota":
      return command.configs.map(({ role }) => ({ action: "update_quotas", object: role }));
    case "createQuota":
      return [{ action: "update_quotas", object: command.request.role }];
    case "removeQuota":
      return [{ action: "update_quotas", object: command.role }];
    case "updateWeights":
      // The role is trimmed before it is stored.
      return needsForEach("update_weights", command.weights, ({ role }) => role?.trim());
  }
}
