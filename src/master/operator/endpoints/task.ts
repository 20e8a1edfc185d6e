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
import { quote, RawJson, stringifyJson } from "../../../wire/json.js";
import { resourceListJson, roleOf } from "./resources.js";
import { double, doubleText, labelsJson, messageJson, messagesJson } from "./values.js";

export function taskJson(task: Task): RawJson {
  return new RawJson(
    `{"id":${quote(task.task_id.value)},"name":${quote(task.name)}` +
      `,"framework_id":${quote(task.framework_id.value)},"executor_id":${quote(task.executor_id?.value ?? "")}` +
      `,"slave_id":${quote(task.agent_id.value)},"state":"${task.state}"` +
      `,"resources":${resourceListJson(task.resources).text}${optional("limits", limitsJson(task))}` +
      `,"role":${quote(roleOf(task.resources) ?? "")},"statuses":[${statusesText(task.statuses ?? [])}]` +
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

function statusesText(statuses: readonly TaskStatus[]): string {
  let text = "";
  for (const status of statuses) text = text ? `${text},${statusText(status)}` : statusText(status);
  return text;
}

function statusText({ state, timestamp = 0, labels, container_status, healthy }: TaskStatus): string {
  return (
    `{"state":"${state}","timestamp":${doubleText(timestamp)}` +
    optional("labels", labelsJson(labels)) +
    optional("container_status", container_status && containerStatusJson(container_status)) +
    optional("healthy", healthy) +
    "}"
  );
}

function containerStatusJson({ container_id, network_infos, cgroup_info }: ContainerStatus) {
  return {
    container_id: messageJson(ContainerID, container_id),
    network_infos: network_infos?.length ? network_infos.map(networkJson) : undefined,
    cgroup_info: messageJson(CgroupInfo, cgroup_info),
  };
}

function networkJson({ groups, labels, ip_addresses, name, port_mappings }: NetworkInfo) {
  return {
    groups: groups?.length ? groups : undefined,
    labels: labelsJson(labels),
    ip_addresses: messagesJson(NetworkInfo_IPAddress, ip_addresses),
    name,
    port_mappings: messagesJson(NetworkInfo_PortMapping, port_mappings),
  };
}
