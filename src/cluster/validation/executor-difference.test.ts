import { expect, test } from "vitest";
import { parseResources } from "../../resources/parse.js";
import type { ContainerInfo_DockerInfo, ExecutorInfo } from "../../wire/generated/mesos.js";
import { executorDifference } from "./executor-difference.js";
import { executorInfo } from "./testing/fixtures.js";

type Part = Partial<ExecutorInfo>;

const variables = (...names: string[]): Part => ({
  command: { environment: { variables: names.map((name) => ({ name, value: "1" })) } },
});
const docker = (more: Partial<ContainerInfo_DockerInfo>): Part => ({
  container: { type: "DOCKER", docker: { image: "alpine", ...more } },
});
const mounted = (mode: "RW" | "RO"): Part => ({
  container: { type: "MESOS", volumes: [{ container_path: "d", mode }] },
});
const port = (number: number): Part => ({
  discovery: { visibility: "FRAMEWORK", ports: { ports: [{ number }] } },
});

test.each<[string, Part, Part]>([
  [
    "unset fields and their defaults",
    { command: {} },
    {
      name: "",
      data: new Uint8Array(),
      command: { shell: true, user: "" },
      discovery: { visibility: "FRAMEWORK" },
    },
  ],
  [
    "labels and the grace period",
    {},
    { labels: { labels: [{ key: "k" }] }, shutdown_grace_period: { nanoseconds: 1 } },
  ],
  ["how resources are split", {}, { resources: parseResources("disk:1;mem:32;cpus:0.5;cpus:0.5;gpus:0") }],
  ["the order of variables", variables("A", "B"), variables("B", "A")],
  [
    "whether a URI is cached",
    { command: { uris: [{ value: "u" }] } },
    { command: { uris: [{ value: "u", cache: true, extract: true }] } },
  ],
  ["Docker's defaults", docker({}), docker({ network: "HOST", privileged: false })],
  ["networks", { container: { type: "MESOS" } }, { container: { type: "MESOS", network_infos: [{}] } }],
])("executors are the same despite %s", (_name, a, b) => {
  expect(executorDifference(executorInfo(a), executorInfo(b))).toBeUndefined();
});

test.each<[keyof ExecutorInfo, Part, Part]>([
  ["type", {}, { type: "CUSTOM" }],
  ["executor_id", {}, { executor_id: { value: "e2" } }],
  ["framework_id", {}, { framework_id: undefined }],
  ["name", {}, { name: "n" }],
  ["source", {}, { source: "s" }],
  ["data", { data: Uint8Array.of(1) }, { data: Uint8Array.of(2) }],
  ["resources", {}, { resources: [] }],
  ["command", {}, { command: { value: "./other" } }],
  ["command", { command: {} }, { command: { shell: false } }],
  ["command", { command: {} }, { command: { user: "bob" } }],
  ["command", { command: { arguments: ["a", "b"] } }, { command: { arguments: ["b", "a"] } }],
  [
    "command",
    { command: { uris: [{ value: "u" }] } },
    { command: { uris: [{ value: "u", extract: false }] } },
  ],
  ["command", variables("A"), variables("A", "B")],
  ["container", {}, { container: { type: "MESOS" } }],
  ["container", mounted("RW"), mounted("RO")],
  ["container", docker({}), docker({ image: "debian" })],
  ["container", docker({}), docker({ privileged: true })],
  ["container", docker({}), docker({ parameters: [{ key: "k", value: "v" }] })],
  ["container", docker({}), docker({ port_mappings: [{ host_port: 1, container_port: 2 }] })],
  ["discovery", {}, { discovery: { visibility: "CLUSTER" } }],
  ["discovery", port(80), port(81)],
])("executors differ in %s (%#)", (field, a, b) => {
  expect(executorDifference(executorInfo(a), executorInfo(b))).toBe(field);
});
