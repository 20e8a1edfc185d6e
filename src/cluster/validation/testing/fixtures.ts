import { expect, test } from "vitest";
import { withReservations } from "../../../resources/format.js";
import { parseResources } from "../../../resources/parse.js";
import { Resources } from "../../../resources/resources.js";
import {
  AgentInfo_Capability_Type,
  type ExecutorInfo,
  type Offer_Operation,
  type Resource,
  type Resource_DiskInfo,
  type Task,
  type TaskInfo,
} from "../../../wire/generated/mesos.js";
import type { LaunchContext } from "../launch-context.js";
import { prepareOperation } from "../prepare.js";
import type { Problem } from "../problem.js";

export const ROLE = "db";
export const FRAMEWORK_ID = { value: "f1" };

/** What is accepted, or what is refused with a part of its message. */
export type Row = readonly [name: string, validate: () => Problem, refusal?: string];

export function testRules(rows: readonly Row[]): void {
  for (const [name, validate, refusal] of rows) {
    if (refusal === undefined) test(`accepts ${name}`, () => expect(validate()).toBeUndefined());
    else test(`refuses ${name}`, () => expect(validate() ?? "(accepted)").toContain(refusal));
  }
}

export const scalar = (name: string, value: number, more: Partial<Resource> = {}): Resource => ({
  name,
  type: "SCALAR",
  scalar: { value },
  ...more,
});

/** Dynamically reserved for each role in turn. */
export const reserved = (resource: Resource, ...roles: string[]): Resource =>
  withReservations(
    resource,
    roles.map((role) => ({ type: "DYNAMIC", role, principal: "ops" })),
  );

export function volume(id: string, disk: Resource_DiskInfo = {}, more: Partial<Resource> = {}): Resource {
  const mounted = {
    persistence: { id, principal: "ops" },
    volume: { container_path: "data", mode: "RW" },
  } as const;
  return { ...reserved(scalar("disk", 64), ROLE), disk: { ...mounted, ...disk }, ...more };
}

export const sharedVolume = (id: string): Resource => volume(id, {}, { shared: {} });

export const capabilitiesBut = (...missing: AgentInfo_Capability_Type[]) =>
  new Set([...AgentInfo_Capability_Type.names.values()].filter((type) => !missing.includes(type)));

export const taskInfo = (more: Partial<TaskInfo> = {}): TaskInfo => ({
  name: "task",
  task_id: { value: "t1" },
  agent_id: { value: "a1" },
  resources: parseResources("cpus:1;mem:64"),
  command: { value: "true" },
  ...more,
});

export const executorInfo = (more: Partial<ExecutorInfo> = {}): ExecutorInfo => ({
  executor_id: { value: "e1" },
  framework_id: FRAMEWORK_ID,
  command: { value: "./executor" },
  resources: parseResources("cpus:1;mem:32;disk:1"),
  ...more,
});

export const runningTask = (more: Partial<Task> = {}): Task => ({
  name: "running",
  task_id: { value: "running" },
  framework_id: FRAMEWORK_ID,
  agent_id: { value: "a1" },
  state: "TASK_RUNNING",
  ...more,
});

export const launchContext = (more: Partial<LaunchContext> = {}): LaunchContext => ({
  frameworkId: FRAMEWORK_ID.value,
  agentId: "a1",
  agentCapabilities: capabilitiesBut(),
  role: ROLE,
  available: Resources.fromWire([
    ...parseResources("cpus:4;mem:1024;disk:1024;gpus:2;ports:[100-200]"),
    scalar("cpus", 4, { revocable: {} }),
    volume("v"),
    sharedVolume("shared"),
  ]),
  isTaskIdInUse: () => false,
  executor: () => undefined,
  isKnownInPart: () => false,
  hasCommandTask: () => false,
  taskOfExecutor: () => undefined,
  ...more,
});

/** Throws if the operation is malformed, so that no row passes on a message of `prepareOperation`. */
export function prepared(
  operation: Offer_Operation,
  { role }: { role: string | undefined } = { role: ROLE },
): Offer_Operation {
  const result = prepareOperation(operation, { role, frameworkId: FRAMEWORK_ID });
  if (typeof result === "string") throw new Error(result);
  return result;
}
