/** The permissions that each change takes. They are worked out before validation, so any input will do. */

import { isReserved, reservationRole, reservationsOf } from "../../resources/format.js";
import type { Resources } from "../../resources/resources.js";
import {
  type AgentInfo,
  type FrameworkInfo,
  type Offer_Operation,
  type Offer_Operation_Reserve,
  type Resource,
  Resource_ReservationInfo,
  type TaskInfo,
} from "../../wire/generated/mesos.js";
import { equals } from "../../wire/protobuf.js";
import { rolesOf } from "../validation/framework.js";
import type { Action, Need } from "./acls.js";

/** No rule covers a framework that has no roles. */
export function needsOfFramework(info: FrameworkInfo): Need[] {
  return rolesOf(info).map((role) => ({ action: "register_frameworks", object: role }));
}

/** Each command has a user of its own: a group can bring both its tasks' commands and a custom executor's. */
export function needsOfTasks(tasks: readonly TaskInfo[], framework: FrameworkInfo): Need[] {
  const users = tasks.flatMap(({ command, executor }) => {
    // With no user at all, the bundled agent runs a command as itself.
    const inherited = executor?.command?.user || framework.user || "root";
    return [command?.user || inherited, ...(executor?.command ? [inherited] : [])];
  });
  return needsForEach("run_tasks", users, (user) => user);
}

/** An agent whose flags reserve anything must be allowed every role among its resources, `*` included. */
export function needsOfAgent({ resources = [] }: AgentInfo): Need[] {
  return [
    { action: "register_agents" },
    ...(resources.some(isReserved) ? needsForEach("reserve_resources", resources, roleOf) : []),
  ];
}

/** For all but a launch, whose tasks are judged by `needsOfTasks`. */
export function needsOfOperation(operation: Offer_Operation, agentTotal: Resources | undefined): Need[] {
  const { reserve = {}, unreserve, create, destroy, create_disk, destroy_disk } = operation;
  switch (operation.type) {
    case "RESERVE":
      return reserve.source?.length
        ? needsOfMove(reserve)
        : needsForEach("reserve_resources", reserve.resources, roleOf);
    case "UNRESERVE":
      return needsForEach(
        "unreserve_resources",
        unreserve?.resources,
        (one) => reservationsOf(one).at(-1)?.principal,
      );
    case "CREATE":
      return needsForEach("create_volumes", create?.volumes, roleOf);
    case "DESTROY":
      return needsForEach("destroy_volumes", asHeld(destroy?.volumes, agentTotal), creatorOf);
    case "GROW_VOLUME":
      return [onRoleOf("resize_volumes", operation.grow_volume?.volume)];
    case "SHRINK_VOLUME":
      return [onRoleOf("resize_volumes", operation.shrink_volume?.volume)];
    case "CREATE_DISK": {
      const action = create_disk?.target_type === "BLOCK" ? "create_block_disks" : "create_mount_disks";
      return [onRoleOf(action, create_disk?.source)];
    }
    case "DESTROY_DISK":
      return [onRoleOf(destructionOf(destroy_disk?.source), destroy_disk?.source)];
    case "LAUNCH":
    case "LAUNCH_GROUP":
    case "UNKNOWN":
    case undefined:
      return [];
  }
}

/** Moving between stacks of reservations undoes each one above those they share, and makes each new one. */
function needsOfMove({ source = [], resources = [] }: Offer_Operation_Reserve): Need[] {
  const [first = [], ...others] = [...source, ...resources].map(reservationsOf);
  const parting = first.findIndex((reservation, level) =>
    others.some((stack) => !stack[level] || !equals(Resource_ReservationInfo, stack[level], reservation)),
  );
  const unshared = (resource: Resource) =>
    reservationsOf(resource).slice(parting === -1 ? first.length : parting);
  return [
    ...source
      .flatMap(unshared)
      .map(({ principal }): Need => ({ action: "unreserve_resources", object: principal })),
    ...resources.flatMap(unshared).map(({ role }): Need => ({ action: "reserve_resources", object: role })),
  ];
}

/** A volume is known by its role and id alone, so the creator that a request names is not to be believed. */
function asHeld(volumes: readonly Resource[] = [], agentTotal: Resources | undefined): Resource[] {
  const held = agentTotal?.toWire("post-refinement") ?? [];
  return volumes.flatMap((volume) => {
    const id = volume.disk?.persistence?.id;
    const same = held.filter((one) => one.disk?.persistence?.id === id && roleOf(one) === roleOf(volume));
    return same.length > 0 ? same : [volume];
  });
}

function creatorOf(volume: Resource): string {
  return volume.disk?.persistence?.principal ?? "";
}

function destructionOf(disk: Resource | undefined): Action {
  const type = disk?.disk?.source?.type;
  if (type === "BLOCK") return "destroy_block_disks";
  return type === "MOUNT" ? "destroy_mount_disks" : "destroy_raw_disks";
}

function onRoleOf(action: Action, resource: Resource | undefined): Need {
  return { action, object: resource && roleOf(resource) };
}

function roleOf(resource: Resource): string {
  return reservationRole(resource) ?? "*";
}

/** A request that names nothing is judged as if it named everything. */
export function needsForEach<T>(
  action: Action,
  items: readonly T[] = [],
  objectOf: (item: T) => string | undefined,
): Need[] {
  if (items.length === 0) return [{ action }];
  return Array.from(new Set(items.map(objectOf)), (object) => ({ action, object }));
}
