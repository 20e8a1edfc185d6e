import fc from "fast-check";
import { expect, it } from "vitest";
import { Resources } from "../../../resources/resources.js";
import { summarizeResources } from "../../../resources/summary.js";
import * as mesos from "../../../wire/generated/mesos.js";
import { stringifyJson } from "../../../wire/json.js";
import { arbitraryMessage, fuzzRuns } from "../../../wire/testing/arbitraries.js";
import { taskJson } from "./task.js";
import { double, labelsJson, messageJson, messagesJson, summaryJson } from "./values.js";

/** The same form as a tree, in which no comma or quote can go astray. */
function taskTree(task: mesos.Task) {
  return {
    id: task.task_id.value,
    name: task.name,
    framework_id: task.framework_id.value,
    executor_id: task.executor_id?.value ?? "",
    slave_id: task.agent_id.value,
    state: task.state,
    resources: summaryJson(summarizeResources(Resources.fromWire(task.resources))),
    limits: task.limits && new Map(Array.from(task.limits, ([name, { value }]) => [name, double(value)])),
    role: task.resources?.[0]?.allocation_info?.role ?? "",
    statuses: (task.statuses ?? []).map(({ state, timestamp = 0, labels, container_status, healthy }) => ({
      state,
      timestamp: double(timestamp),
      labels: labelsJson(labels),
      container_status: container_status && containerStatusTree(container_status),
      healthy,
    })),
    user: task.user,
    labels: labelsJson(task.labels),
    discovery: messageJson(mesos.DiscoveryInfo, task.discovery),
    container: messageJson(mesos.ContainerInfo, task.container),
    health_check: messageJson(mesos.HealthCheck, task.health_check),
  };
}

function containerStatusTree({ container_id, network_infos, cgroup_info }: mesos.ContainerStatus) {
  return {
    container_id: messageJson(mesos.ContainerID, container_id),
    network_infos: network_infos?.map(({ groups, labels, ip_addresses, name, port_mappings }) => ({
      groups,
      labels: labelsJson(labels),
      ip_addresses: messagesJson(mesos.NetworkInfo_IPAddress, ip_addresses),
      name,
      port_mappings: messagesJson(mesos.NetworkInfo_PortMapping, port_mappings),
    })),
    cgroup_info: messageJson(mesos.CgroupInfo, cgroup_info),
  };
}

it("writes any task as its tree is written", () => {
  const property = fc.property(arbitraryMessage(mesos.Task, 5) as fc.Arbitrary<mesos.Task>, (task) => {
    expect(taskJson(task).text).toBe(stringifyJson(taskTree(task)));
  });
  fc.assert(property, fuzzRuns(100));
});
