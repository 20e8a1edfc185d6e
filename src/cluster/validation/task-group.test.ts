import { describe } from "vitest";
import { parseResources } from "../../resources/parse.js";
import type { ExecutorInfo, TaskInfo } from "../../wire/generated/mesos.js";
import type { LaunchContext } from "./launch-context.js";
import { upgradeExecutor } from "./prepare.js";
import { validateTaskGroup } from "./task-group.js";
import {
  executorInfo,
  launchContext,
  prepared,
  ROLE,
  runningTask,
  scalar,
  sharedVolume,
  taskInfo,
  testRules,
  volume,
} from "./testing/fixtures.js";

const DEFAULT_EXECUTOR = executorInfo({ type: "DEFAULT", command: undefined });

const group =
  (
    members: Partial<TaskInfo>[],
    executor: Partial<ExecutorInfo> = {},
    context: Partial<LaunchContext> = {},
  ) =>
  () => {
    const tasks = members.map((more, index) => taskInfo({ task_id: { value: `t${index}` }, ...more }));
    const launch_group = { executor: { ...DEFAULT_EXECUTOR, ...executor }, task_group: { tasks } };
    const launch = prepared({ type: "LAUNCH_GROUP", launch_group }).launch_group;
    return launch
      ? validateTaskGroup(launch.task_group, launch.executor, launchContext(context))
      : "the group was lost";
  };
const twice = (task: Partial<TaskInfo>) => group([task, task]);
const under = (executor: Partial<ExecutorInfo>) => group([{}], executor);
const having = (text: string) => ({ resources: parseResources(text) });

const OWN_CGROUPS = { container: { type: "MESOS", linux_info: { share_cgroups: false } } } as const;
const OWN_NETWORK = { container: { type: "MESOS", network_infos: [{ name: "overlay" }] } } as const;
const DOCKER = { container: { type: "DOCKER", docker: { image: "alpine" } } } as const;
const CUSTOM = { type: "CUSTOM", command: { value: "./executor" } } as const;
const LIMITS = { limits: new Map([["cpus", { value: 2 }]]) };
const RUNNING = {
  executor: () => upgradeExecutor(DEFAULT_EXECUTOR, ROLE),
  taskOfExecutor: () => runningTask({ executor_id: DEFAULT_EXECUTOR.executor_id }),
};

describe("a group's tasks", () => {
  testRules([
    ["two commands", twice({})],
    ["none", group([]), "'task_group.tasks' must have at least one task"],
    ["one id twice", twice({ task_id: { value: "t" } }), `Two tasks of the group have the 'task_id' "t"`],
    [
      "one invalid task",
      group([{}, { resources: [] }]),
      `Task "t1" of the group is invalid: 'resources' is empty`,
    ],
    [
      "a health check with no type",
      group([{ health_check: { command: { value: "true" } } }]),
      "'health_check.type' must be",
    ],
    ["Docker", group([DOCKER]), "'container.type' must be MESOS"],
    [
      "a command probe in its own network",
      group([{ ...OWN_NETWORK, health_check: { type: "COMMAND", command: { value: "true" } } }]),
    ],
    [
      "a TCP probe in its own network",
      group([{ ...OWN_NETWORK, health_check: { type: "TCP", tcp: { port: 80 } } }]),
      "'health_check.type' must be COMMAND for",
    ],
    ["limits in its own cgroups", twice({ ...LIMITS, ...OWN_CGROUPS })],
    ["limits in shared cgroups", group([LIMITS]), "'limits' need cgroups of the task's own"],
    ["mixed cgroups", group([{}, OWN_CGROUPS]), "share_cgroups' must be the same for all"],
    [
      "cgroups unlike a running task's",
      group([OWN_CGROUPS], {}, RUNNING),
      "share_cgroups' must be the same for all",
    ],
    ["the group's executor, repeated", twice({ executor: DEFAULT_EXECUTOR })],
    [
      "another executor",
      group([{ executor: { ...DEFAULT_EXECUTOR, name: "x" } }]),
      "'executor.name' differs from that of the group's",
    ],
    ["one port twice", twice(having("ports:[100-100]")), 'overlap in "ports"'],
    ["one volume twice", twice({ resources: [volume("v")] }), `'disk.persistence.id' "v"`],
    ["one shared volume twice", twice({ resources: [sharedVolume("shared")] }), 'overlap in "disk"'],
    [
      "revocable cpus under a firm executor",
      group([{ resources: [scalar("cpus", 1, { revocable: {} })] }]),
      "mix revocable",
    ],
    ["too much with a new executor", twice(having("cpus:2")), "exceed the offers by cpus:1"],
    ["as much with a running executor", group([having("cpus:2"), having("cpus:2")], {}, RUNNING)],
  ]);
});

describe("a group's executor", () => {
  const image = { type: "MESOS", mesos: { image: { type: "DOCKER" } } } as const;
  testRules([
    ["a custom one", under(CUSTOM)],
    ["no type", under({ type: undefined }), "'executor.type' must be DEFAULT or CUSTOM"],
    ["type UNKNOWN", under({ type: "UNKNOWN" }), "'executor.type' must be DEFAULT or CUSTOM"],
    ["no framework id", under({ framework_id: undefined }), "'executor.framework_id' must be set"],
    [
      "a custom one with no command",
      under({ type: "CUSTOM" }),
      "'executor.command' must be set for type CUSTOM",
    ],
    ["a custom one in Docker", under({ ...CUSTOM, ...DOCKER }), "must be MESOS for a task group"],
    ["a default one with a command", under({ command: {} }), "leave out 'executor.command'"],
    ["a default one in Docker", under(DOCKER), "must be MESOS for a DEFAULT executor"],
    ["a default one with an image", under({ container: image }), "has no 'executor.container.mesos.image'"],
    ["the least resources", under(having("cpus:0.01;mem:32;disk:0.001"))],
    ["too few cpus", under(having("cpus:0.009;mem:32;disk:1")), "at least 0.01 cpus, not 0.009"],
    ["too little memory", under(having("cpus:1;mem:31.9;disk:1")), "at least 32 mem, not 31.9"],
    ["no disk", under(having("cpus:1;mem:32;disk:0")), "at least 0.001 disk, not 0"],
  ]);
});
