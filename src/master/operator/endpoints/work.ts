/** Tasks, executors and offers as the older endpoints show them. */
import { Resources } from "../../../resources/resources.js";
import {
  CgroupInfo,
  type CommandInfo,
  ContainerID,
  ContainerInfo,
  type ContainerStatus,
  DiscoveryInfo,
  Environment,
  HealthCheck,
  type NetworkInfo,
  NetworkInfo_IPAddress,
  NetworkInfo_PortMapping,
  type Offer,
  type Resource,
  type Task,
  type TaskStatus,
} from "../../../wire/generated/mesos.js";
import type { ExecutorView } from "../view/work.js";
import { double, labelsJson, messageJson, messagesJson, resourcesJson } from "./values.js";

export function taskJson(task: Task) {
  return {
    id: task.task_id.value,
    name: task.name,
    framework_id: task.framework_id.value,
    executor_id: task.executor_id?.value ?? "",
    slave_id: task.agent_id.value,
    state: task.state,
    resources: resourcesJson(Resources.fromWire(task.resources)),
    limits: task.limits?.size
      ? new Map(Array.from(task.limits, ([name, { value }]) => [name, double(value)]))
      : undefined,
    role: roleOf(task.resources) ?? "",
    statuses: (task.statuses ?? []).map(statusJson),
    user: task.user,
    labels: labelsJson(task.labels),
    discovery: messageJson(DiscoveryInfo, task.discovery),
    container: messageJson(ContainerInfo, task.container),
    health_check: messageJson(HealthCheck, task.health_check),
  };
}

export function executorJson({ agentId, info }: ExecutorView) {
  return {
    executor_id: info.executor_id.value,
    name: info.name ?? "",
    framework_id: info.framework_id?.value ?? "",
    command: commandJson(info.command ?? {}),
    resources: resourcesJson(Resources.fromWire(info.resources)),
    role: roleOf(info.resources),
    labels: labelsJson(info.labels),
    type: info.type,
    slave_id: agentId,
  };
}

export function offerJson(offer: Offer) {
  return {
    id: offer.id.value,
    framework_id: offer.framework_id.value,
    allocation_info: offer.allocation_info,
    slave_id: offer.agent_id.value,
    resources: resourcesJson(Resources.fromWire(offer.resources)),
  };
}

function roleOf(resources: readonly Resource[] | undefined): string | undefined {
  return resources?.[0]?.allocation_info?.role;
}

function statusJson({ state, timestamp = 0, labels, container_status, healthy }: TaskStatus) {
  return {
    state,
    timestamp: double(timestamp),
    labels: labelsJson(labels),
    container_status: container_status && containerStatusJson(container_status),
    healthy,
  };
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

function commandJson({ shell, value, arguments: argv = [], environment, uris = [] }: CommandInfo) {
  return {
    shell,
    value,
    argv,
    environment: messageJson(Environment, environment),
    uris: uris.map((uri) => ({ value: uri.value, executable: uri.executable ?? false })),
  };
}
