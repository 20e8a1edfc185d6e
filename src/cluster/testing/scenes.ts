/** Where tests begin. Each scene starts with empty transcripts. */
import type { FrameworkInfo, FrameworkInfo_Capability_Type } from "../../wire/generated/mesos.js";
import type { ClusterConfig } from "../config.js";
import { shownTask } from "../projections/messages.js";
import { type AgentOptions, PuppetAgent } from "./agent.js";
import { PuppetScheduler, type SchedulerOptions, type TaskOptions } from "./scheduler.js";
import { World } from "./world.js";

export interface SceneOptions extends AgentOptions, TaskOptions, Omit<SchedulerOptions, "pid"> {
  readonly config?: Partial<ClusterConfig>;
  readonly driverPid?: string;
}

export interface Scene {
  readonly world: World;
  readonly agent: PuppetAgent;
  readonly app: PuppetScheduler;
}

export const DRIVER_PID = "scheduler-1@127.0.0.1:9000";
export const POD_RESOURCES = "cpus:4;mem:1024;disk:1024";

/** The settings of a multi-role framework. */
export function inRoles(
  roles: string[],
  ...more: FrameworkInfo_Capability_Type[]
): { info: Partial<FrameworkInfo> } {
  const capabilities = ["MULTI_ROLE", "PARTITION_AWARE", ...more] as const;
  return { info: { roles, principal: "ops", capabilities: capabilities.map((type) => ({ type })) } };
}

export function addAgent(world: World, options?: AgentOptions): PuppetAgent {
  const agent = new PuppetAgent(world, options).register();
  agent.heard();
  return agent;
}

export function addScheduler(world: World, options?: SchedulerOptions): PuppetScheduler {
  const scheduler = new PuppetScheduler(world, options).subscribe();
  scheduler.heard();
  return scheduler;
}

/** One agent with 4 cpus, all on offer to one checkpointing, partition-aware framework. */
export function idle(options: SceneOptions = {}): Scene {
  const world = new World(options.config);
  const agent = addAgent(world, options);
  return { world, agent, app: addScheduler(world, { ...options, pid: options.driverPid }) };
}

/** The same, with the task t1 running on 1 cpu. */
export function running(options: SceneOptions = {}): Scene {
  const scene = idle(options);
  run(scene.app, scene.agent, "t1", options);
  return scene;
}

export function run(app: PuppetScheduler, agent: PuppetAgent, id: string, options?: TaskOptions): void {
  app.launch(agent, id, options);
  agent.update(app, id, "TASK_RUNNING");
  agent.heard();
  app.heard();
}

export function numbered(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${index}`);
}

/** The framework's tasks as an operator sees them, current ones first. */
export function shownTasks({ world, app }: Pick<Scene, "world" | "app">): string[] {
  const { frameworks } = world.state;
  const framework = frameworks.get(app.id) ?? [...frameworks.completed].find(({ id }) => id === app.id);
  const current = [...(framework?.tasks.values() ?? [])].flat().map(shownTask);
  return [...current, ...Array.from(framework?.past.runs ?? [], ({ record }) => record.run.task)].map(
    ({ task_id, state, statuses }) => [task_id.value, state, statuses?.at(-1)?.reason].join(" ").trim(),
  );
}

/** The cpus that count toward the default role's share and quota. */
export function chargedCpus(world: World): number {
  const role = world.state.allocator.roles().find(({ name }) => name === "*");
  return (new Map(role?.allocated.entries()).get("cpus") ?? 0) / 1000;
}
