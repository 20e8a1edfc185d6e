/** A task as the older endpoints show it. Tasks are most of a large answer, so this goes straight to text. */
import {
  CgroupInfo,
  ContainerID,
  ContainerInfo,
  type ContainerStatus,
  DiscoveryInfo,
  HealthCheck,
  type NetworkInfo,
  NetworkInfo_IPAddress,
  NetworkInfo_PortMapping,
  type Task,
  type TaskStatus,
} from "../../../wire/generated/mesos.js";
import { quote, RawJson, stringifyJson, toJson } from "../../../wire/json.js";
import { resourceListJson, roleOf } from "./resources.js";
import { double, doubleText, labelsJson, messageJson } from "./values.js";

export function taskJson(task: Task): RawJson {
  return new RawJson(
    `{"id":${quote(task.task_id.value)},"name":${quote(task.name)}` +
      `,"framework_id":${quote(task.framework_id.value)},"executor_id":${quote(task.executor_id?.value ?? "")}` +
      `,"slave_id":${quote(task.agent_id.value)},"state":"${task.state}"` +
      `,"resources":${resourceListJson(task.resources).text}${optional("limits", limitsJson(task))}` +
      `,"role":${quote(roleOf(task.resources) ?? "")},"statuses":${listText(task.statuses ?? [], statusText)}` +
      optional("user", task.user) +
      optional("labels", labelsJson(task.labels)) +
      optional("discovery", messageJson(DiscoveryInfo, task.discovery)) +
      optional("container", messageJson(ContainerInfo, task.container)) +
      optional("health_check", messageJson(HealthCheck, task.health_check)) +
      "}",
  );
}

/** A member that is not its object's first. */
function optional(key: string, value: unknown): string {
  return value === undefined ? "" : `,"${key}":${stringifyJson(value)}`;
}

function limitsJson({ limits }: Task) {
  return limits?.size ? new Map(Array.from(limits, ([name, { value }]) => [name, double(value)])) : undefined;
}

function statusText({ state, timestamp = 0, labels, container_status, healthy }: TaskStatus): string {
  return (
    `{"state":"${state}","timestamp":${doubleText(timestamp)}` +
    optional("labels", labelsJson(labels)) +
    (container_status ? `,"container_status":${containerStatusText(container_status)}` : "") +
    optional("healthy", healthy) +
    "}"
  );
}

function containerStatusText({ container_id, network_infos, cgroup_info }: ContainerStatus): string {
  let text = "";
  if (container_id) text = withMember(text, '"container_id":', toJson(ContainerID, container_id));
  if (network_infos?.length)
    text = withMember(text, '"network_infos":', listText(network_infos, networkText));
  if (cgroup_info) text = withMember(text, '"cgroup_info":', toJson(CgroupInfo, cgroup_info));
  return `{${text}}`;
}

function networkText({ groups, labels, ip_addresses, name, port_mappings }: NetworkInfo): string {
  let text = "";
  if (groups?.length) text = withMember(text, '"groups":', listText(groups, quote));
  if (labels) text = withMember(text, '"labels":', stringifyJson(labelsJson(labels)));
  if (ip_addresses?.length) text = withMember(text, '"ip_addresses":', listText(ip_addresses, addressText));
  if (name !== undefined) text = withMember(text, '"name":', quote(name));
  if (port_mappings?.length)
    text = withMember(text, '"port_mappings":', listText(port_mappings, mappingText));
  return `{${text}}`;
}

function addressText(address: NetworkInfo_IPAddress): string {
  return toJson(NetworkInfo_IPAddress, address);
}

function mappingText(mapping: NetworkInfo_PortMapping): string {
  return toJson(NetworkInfo_PortMapping, mapping);
}

function withMember(members: string, key: string, value: string): string {
  return members ? `${members},${key}${value}` : key + value;
}

function listText<T>(items: readonly T[], textOf: (item: T) => string): string {
  let text = "";
  for (const item of items) text = text ? `${text},${textOf(item)}` : textOf(item);
  return `[${text}]`;
}
