/** Most tasks ask for one of a few lists of plain scalars. Those that ask for the same share one copy of it. */
import type { Resource, Value_Scalar } from "../wire/generated/mesos.js";
import { fixed } from "../wire/protobuf.js";
import { UNKNOWN_FIELDS } from "../wire/schema.js";
import { isReserved } from "./format.js";
import { Resources } from "./resources.js";
import { validateResources } from "./validate.js";

/** Room for a few shapes of task in each of a thousand roles, in about 10 MB. Past it, the table starts afresh. */
export const MAX_SHARED_LISTS = 10_000;
const MAX_LIST_LENGTH = 8;
const MAX_NAME_LENGTH = 255;

/** A list, and by name and amount the lists that are one resource longer. */
interface Node {
  readonly list: readonly Resource[];
  readonly longer: Map<string, Map<number, Node>>;
}

const emptyByRole = new Map<string, Node>();
const sums = new WeakMap<readonly Resource[], Resources>();
let nodeCount = 0;
/** A task's list is added up when it is checked, and again when it is booked. */
let last = { list: undefined as readonly Resource[] | undefined, sum: Resources.EMPTY };

/**
 * The same resources in the post-refinement format and allocated to `role`, if all are valid, unreserved scalars
 * that are allocated to no other. What it returns never depends on earlier calls, except in its identity.
 */
export function sharedList(
  list: readonly Resource[] | undefined,
  role: string,
): readonly Resource[] | undefined {
  if (!list?.length || list.length > MAX_LIST_LENGTH || role.length > MAX_NAME_LENGTH) return undefined;
  if (sums.has(list) && list[0]?.allocation_info?.role === role) return list;
  if (!list.every((each) => isPlain(each, role)) || validateResources(list) !== undefined) return undefined;
  if (nodeCount + list.length >= MAX_SHARED_LISTS) {
    emptyByRole.clear();
    nodeCount = 0;
  }
  let node = emptyByRole.get(role) ?? addNode(emptyByRole, role, []);
  for (const { name, scalar } of list) {
    node = node.longer.get(name)?.get(scalar.value) ?? extend(node, name, scalar.value, role);
  }
  return node.list;
}

/** Like `Resources.fromWire`, and at no cost for a shared list. */
export function resourcesIn(list: readonly Resource[] | undefined): Resources {
  if (list !== last.list) last = { list, sum: (list && sums.get(list)) ?? Resources.fromWire(list) };
  return last.sum;
}

/** Whether its name and its amount say all that there is to say. */
function isPlain(resource: Resource, role: string): resource is Resource & { scalar: Value_Scalar } {
  const { name, scalar, allocation_info: allocation, disk, revocable, provider_id } = resource;
  if (disk || revocable || provider_id || isReserved(resource)) return false;
  if (allocation && (allocation.role !== role || hasUnknownFields(allocation))) return false;
  if (!scalar?.value || hasUnknownFields(scalar) || hasUnknownFields(resource)) return false;
  return name.length <= MAX_NAME_LENGTH;
}

function hasUnknownFields(message: object): boolean {
  return (message as { [UNKNOWN_FIELDS]?: unknown })[UNKNOWN_FIELDS] !== undefined;
}

function extend({ list, longer }: Node, name: string, value: number, role: string): Node {
  const byAmount = longer.get(name) ?? new Map<number, Node>();
  longer.set(name, byAmount);
  const resource: Resource = { name, type: "SCALAR", scalar: { value }, allocation_info: { role } };
  return addNode(byAmount, value, fixed(list.concat(resource)));
}

function addNode<Key>(index: Map<Key, Node>, key: Key, list: readonly Resource[]): Node {
  const node: Node = { list, longer: new Map() };
  index.set(key, node);
  sums.set(list, Resources.fromWire(list));
  nodeCount++;
  return node;
}
