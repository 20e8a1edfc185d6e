import { describe, expect, test } from "vitest";
import { parseResources } from "../../resources/parse.js";
import type { ExecutorInfo, Resource, TaskInfo } from "../../wire/generated/mesos.js";
import type { LaunchContext } from "./launch-context.js";
import { tasksOf, upgradeExecutor } from "./prepare.js";
import { validateTask } from "./task.js";
import {
  capabilitiesBut,
  executorInfo,
  launchContext,
  prepared,
  ROLE,
  reserved,
  scalar,
  sharedVolume,
  taskInfo,
  testRules,
  volume,
} from "./testing/fixtures.js";

const launch =
  (more: Partial<TaskInfo>, context: Partial<LaunchContext> = {}) =>
  () => {
    const [task] = tasksOf(prepared({ type: "LAUNCH", launch: { task_infos: [taskInfo(more)] } }));
    return task ? validateTask(task, launchContext(context)) : "the task was lost";
  };
const using = (...resources: Resource[]) => launch({ resources });
const asking = (text: string) => launch({ resources: parseResources(text) });
const limitsOf = (name: string, value: number) => ({ limits: new Map([[name, { value }]]) });
const custom = (
  executor: Partial<ExecutorInfo>,
  task: Partial<TaskInfo> = {},
  context: Partial<LaunchContext> = {},
) => launch({ command: undefined, executor: executorInfo(executor), ...task }, context);
const running = (role = ROLE) => ({ executor: () => upgradeExecutor(executorInfo(), role) });

const NEGATIVE = { nanoseconds: -(2n ** 60n) };
const BAD_COMMAND = { value: "true", environment: { variables: [{ name: "A" }] } };
const REVOCABLE_CPU = scalar("cpus", 1, { revocable: {} });
const EMPTY_REFINED = reserved(scalar("cpus", 0), ROLE, "db/a");
const OLD_AGENT = { agentCapabilities: capabilitiesBut("RESERVATION_REFINEMENT", "TASK_RESOURCE_LIMITS") };
const ELSEWHERE = { allocation_info: { role: "web" } };

describe("a task", () => {
  testRules([
    ["a plain command", launch({})],
    ["a bad id", launch({ task_id: { value: "a/b" } }), "'task_id' must have no slash"],
    ["an id in use", launch({}, { isTaskIdInUse: (id) => id === "t1" }), `'task_id' "t1" belongs to a task`],
    [
      "another agent's id",
      launch({ agent_id: { value: "a2" } }),
      `'agent_id' must be that of the offers, "a1"`,
    ],
    [
      "a negative grace period",
      launch({ kill_policy: { grace_period: NEGATIVE } }),
      "'kill_policy.grace_period' must be 0",
    ],
    ["a negative time limit", launch({ max_completion_time: NEGATIVE }), "'max_completion_time' must be 0"],
    ["a bad check", launch({ check: {} }), "'check.type'"],
    ["a bad health check", launch({ health_check: {} }), "'health_check.type'"],
    ["a bad command", launch({ command: BAD_COMMAND }), "of 'command.environment'"],
    ["a bad container", launch({ container: { type: "DOCKER" } }), "'container.docker' must be set"],
    [
      "neither command nor executor",
      launch({ command: undefined }),
      "exactly one of 'command' and 'executor'",
    ],
    [
      "both command and executor",
      launch({ executor: executorInfo() }),
      "exactly one of 'command' and 'executor'",
    ],
    [
      "cgroups of its own",
      launch({ container: { type: "MESOS", linux_info: { share_cgroups: false } } }),
      "may be false only in a task group",
    ],
  ]);

  test("a refusal stays short however long the input is", () => {
    expect(launch({ agent_id: { value: "x".repeat(100_000) } })()?.length).toBeLessThan(500);
  });
});

describe("a task's resources", () => {
  testRules([
    ["all that is offered", asking("cpus:4;mem:1024;gpus:2;ports:[100-200]")],
    ["only empty resources", asking("gpus:0")],
    ["none", using(), "'resources' is empty"],
    ["a thousandth too much", asking("cpus:4.001"), "exceed the offers by cpus:0.001"],
    ["a port that is not offered", asking("ports:[200-201]"), "exceed the offers by ports:[201-201]"],
    ["half a gpu", asking("gpus:0.5"), "whole number of gpus, not 0.5"],
    ["two halves of a gpu", using(scalar("gpus", 0.5), scalar("gpus", 0.5))],
    ["another role's", using(scalar("cpus", 1, ELSEWHERE)), `'allocation_info.role' must be "db"`],
    [
      "nothing of another role's",
      using(scalar("cpus", 1), scalar("mem", 0, ELSEWHERE)),
      "has mem:0, but its 'allocation_info.role'",
    ],
    [
      "an allocation with no role",
      using(scalar("cpus", 1, { allocation_info: {} })),
      "'allocation_info.role' must be",
    ],
    [
      "a refinement on an old agent",
      launch({ resources: [EMPTY_REFINED] }, OLD_AGENT),
      "RESERVATION_REFINEMENT",
    ],
    ["revocable cpus with firm memory", using(REVOCABLE_CPU, scalar("mem", 1))],
    [
      "revocable and firm cpus",
      using(REVOCABLE_CPU, scalar("cpus", 1)),
      'mix revocable and non-revocable "cpus"',
    ],
    ["a revocable reservation", using(reserved(REVOCABLE_CPU, ROLE)), "resources that are not revocable"],
    ["volumes", using(volume("v"), sharedVolume("shared"))],
    ["a read-only mount", using(volume("v", { volume: { container_path: "other", mode: "RO" } }))],
    ["one volume twice", using(volume("v"), volume("v")), `have the 'disk.persistence.id' "v"`],
    [
      "a revocable volume",
      using(volume("v", {}, { revocable: {}, reservations: [{ type: "STATIC", role: ROLE }] })),
      "not revocable",
    ],
    ["an unreserved volume", using(reserved(volume("v"))), "needs reserved disk"],
    ["a volume with no mount", using(volume("v", { volume: undefined })), "needs 'disk.volume'"],
    [
      "a volume with a host path",
      using(volume("v", { volume: { container_path: "d", host_path: "", mode: "RW" } })),
      "leave out 'disk.volume.host_path'",
    ],
    ["a volume with a bad id", using(volume("..")), "'disk.persistence.id' names a directory"],
    [
      "a mount with no volume",
      using(volume("v", { persistence: undefined })),
      "'disk.volume' needs 'disk.persistence'",
    ],
    ["an empty 'disk'", using(scalar("disk", 1, { disk: {} })), "its 'disk' is empty"],
  ]);
});

describe("a task's limits", () => {
  testRules([
    ["the request", launch(limitsOf("cpus", 1))],
    ["infinity", launch(limitsOf("mem", Number.POSITIVE_INFINITY))],
    ["less memory within one megabyte", launch({ ...limitsOf("mem", 64), resources: [scalar("mem", 64.5)] })],
    ["fewer cpus", launch(limitsOf("cpus", 0.9)), "'limits' must allow the 1 cpus"],
    ["less memory", launch(limitsOf("mem", 63.9)), "'limits' must allow the 64 mem"],
    ["NaN", launch(limitsOf("cpus", Number.NaN)), "not just NaN"],
    ["a limit on disk", launch(limitsOf("disk", 1)), 'only cpus and mem, not "disk"'],
    [
      "a limit with no request",
      launch({ ...limitsOf("mem", 1), resources: [scalar("cpus", 1)] }),
      "must ask for some too",
    ],
    ["an old agent", launch(limitsOf("cpus", 1), OLD_AGENT), "TASK_RESOURCE_LIMITS"],
  ]);
});

describe("a task's executor", () => {
  const allCpus = { resources: [scalar("cpus", 4)] };
  const ports = (text: string) => ({ resources: parseResources(`ports:[${text}]`) });
  const shared = { type: "MESOS", linux_info: { share_cgroups: true } } as const;
  testRules([
    ["no type, framework id or resources", custom({ framework_id: undefined, resources: undefined })],
    ["type CUSTOM", custom({ type: "CUSTOM" })],
    ["type DEFAULT", custom({ type: "DEFAULT", command: undefined }), "'executor.type' must be CUSTOM"],
    ["type UNKNOWN", custom({ type: "UNKNOWN" }), "'executor.type' must be CUSTOM"],
    ["no command", custom({ command: undefined }), "'executor.command' must be set"],
    ["a bad id", custom({ executor_id: { value: "" } }), "'executor.executor_id' must not be empty"],
    [
      "a negative grace period",
      custom({ shutdown_grace_period: NEGATIVE }),
      "'executor.shutdown_grace_period' must be 0",
    ],
    ["a bad command", custom({ command: BAD_COMMAND }), "of 'executor.command.environment'"],
    ["a bad container", custom({ container: { type: "DOCKER" } }), "'executor.container.docker' must be set"],
    ["shared cgroups", custom({ container: shared }), "An executor has cgroups of its own"],
    ["another framework's id", custom({ framework_id: { value: "f2" } }), `this framework's id, "f1"`],
    [
      "half a gpu",
      custom({ resources: [scalar("gpus", 0.5)] }),
      "'executor.resources' must have a whole number",
    ],
    [
      "another role's resources",
      custom({ resources: [scalar("cpus", 1, ELSEWHERE)] }),
      "'executor.resources' has cpus:1, but its 'allocation_info.role'",
    ],
    [
      "a refinement on an old agent",
      custom({ resources: [EMPTY_REFINED] }, {}, OLD_AGENT),
      "RESERVATION_REFINEMENT",
    ],
    [
      "a shared volume",
      custom({ resources: [sharedVolume("shared")] }),
      "only a task may use a shared volume",
    ],
    ["ports beside the task's", custom(ports("100-110"), ports("111-120"))],
    ["a port of the task's", custom(ports("100-110"), ports("110-120")), 'overlap in "ports"'],
    [
      "the task's volume",
      custom({ resources: [volume("v")] }, { resources: [volume("v")] }),
      `'disk.persistence.id' "v"`,
    ],
    [
      "revocable cpus beside firm ones",
      custom({ resources: [REVOCABLE_CPU] }),
      "mix revocable and non-revocable",
    ],
    ["a new one that does not fit", custom({}, allCpus), "exceed the offers by cpus:1"],
    ["a running one, which needs nothing", custom({}, allCpus, running())],
    ["a running one of another role", custom(upgradeExecutor(executorInfo(), "web"), {}, running("web"))],
    ["a running one moved to this role", custom({}, {}, running("web")), "'executor.resources' differs"],
    [
      "a running one, changed",
      custom({ name: "new" }, {}, running()),
      `'executor.name' differs from that of the running executor "e1"`,
    ],
    [
      "the id of a command task",
      custom({}, {}, { hasCommandTask: (id) => id === "e1" }),
      "is the id of a command task",
    ],
  ]);
});
