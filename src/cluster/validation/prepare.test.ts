import { expect, test } from "vitest";
import { Offer_Operation, Offer_Operation_Type, type Resource } from "../../wire/generated/mesos.js";
import { encode } from "../../wire/protobuf.js";
import { UNKNOWN_FIELDS } from "../../wire/schema.js";
import { downgrade, downgradeTask, prepareOperation, tasksOf, upgradeExecutor } from "./prepare.js";
import {
  executorInfo,
  FRAMEWORK_ID,
  prepared,
  ROLE,
  type Row,
  scalar,
  taskInfo,
  testRules,
} from "./testing/fixtures.js";

const unknown = { [UNKNOWN_FIELDS]: Uint8Array.of(0xc0, 0x3e, 1) };
const OLD = scalar("cpus", 1, { role: ROLE, reservation: { principal: "ops" }, ...unknown });
const NEW = scalar("cpus", 1, {
  reservations: [{ type: "DYNAMIC", role: ROLE, principal: "ops" }],
  ...unknown,
});
const allocated = (resource: Resource, role = ROLE) => ({ ...resource, allocation_info: { role } });

/** Each place that holds resources, as its field and an operation with one resource there. */
function placesOf(resource: Resource): [string, Offer_Operation][] {
  const resources = [resource];
  const fine = allocated(NEW);
  const executor = executorInfo({ resources, ...unknown });
  const fineExecutor = executorInfo({ resources: [fine] });
  const task = taskInfo({ resources, executor: fineExecutor, ...unknown });
  return [
    ["resources", { type: "LAUNCH", launch: { task_infos: [task], ...unknown }, ...unknown }],
    [
      "executor.resources",
      { type: "LAUNCH", launch: { task_infos: [{ ...task, resources: [fine], executor }] } },
    ],
    [
      "resources",
      {
        type: "LAUNCH_GROUP",
        launch_group: { executor: fineExecutor, task_group: { tasks: [task], ...unknown } },
      },
    ],
    [
      "launch_group.executor.resources",
      { type: "LAUNCH_GROUP", launch_group: { executor, task_group: {}, ...unknown } },
    ],
    ["reserve.resources", { type: "RESERVE", id: { value: "o" }, reserve: { resources, ...unknown } }],
    ["unreserve.resources", { type: "UNRESERVE", unreserve: { resources } }],
    ["create.volumes", { type: "CREATE", create: { volumes: resources } }],
    ["destroy.volumes", { type: "DESTROY", destroy: { volumes: resources } }],
    ["grow_volume.volume", { type: "GROW_VOLUME", grow_volume: { volume: resource, addition: fine } }],
    ["grow_volume.addition", { type: "GROW_VOLUME", grow_volume: { volume: fine, addition: resource } }],
    [
      "shrink_volume.volume",
      { type: "SHRINK_VOLUME", shrink_volume: { volume: resource, subtract: { value: 1 } } },
    ],
    ["create_disk.source", { type: "CREATE_DISK", create_disk: { source: resource, target_type: "MOUNT" } }],
    ["destroy_disk.source", { type: "DESTROY_DISK", destroy_disk: { source: resource } }],
  ];
}

const prepare = (operation: Offer_Operation) => () => {
  const result = prepareOperation(operation, { role: ROLE, frameworkId: FRAMEWORK_ID });
  return typeof result === "string" ? result : undefined;
};
const TYPES = [...Offer_Operation_Type.names.values()].filter((type) => type !== "UNKNOWN");

testRules([
  ["an operation with no type", prepare({ launch: {} }), "'type' must be set"],
  ...TYPES.map(
    (type): Row => [`${type} without its body`, prepare({ type }), `'${type.toLowerCase()}' must be set`],
  ),
  ...placesOf(scalar("cpus", -1)).map(
    ([field, operation]): Row => [
      `a bad resource in ${operation.type}'s ${field}`,
      prepare(operation),
      `In '${field}': Resource "cpus" is invalid`,
    ],
  ),
  ["a bad source", prepare({ type: "RESERVE", reserve: { source: [scalar("", 1)] } }), "In 'reserve.source'"],
  ["a launch of nothing", prepare({ type: "LAUNCH", launch: {} })],
  [
    "a launch with an id",
    prepare({ type: "LAUNCH", launch: {}, id: { value: "o" } }),
    "LAUNCH operation takes no 'id'",
  ],
  [
    "a group with an id",
    prepare({ type: "LAUNCH_GROUP", id: { value: "o" } }),
    "LAUNCH_GROUP operation takes no 'id'",
  ],
]);

test("every resource is upgraded and allocated, and all else is kept, unknown fields included", () => {
  const wire = (operation: Offer_Operation) =>
    Buffer.from(encode(Offer_Operation, operation)).toString("hex");
  const actual = placesOf(OLD).map(([, operation]) => wire(prepared(operation)));
  expect(actual).toEqual(placesOf(allocated(NEW)).map(([, operation]) => wire(operation)));
});

test("a given allocation is left for the rules to judge, and an operator's resources get none", () => {
  const reserve = (resource: Resource): Offer_Operation => ({
    type: "RESERVE",
    reserve: { resources: [resource], source: [OLD] },
  });
  expect(prepared(reserve(allocated(OLD, "web"))).reserve).toEqual({
    resources: [allocated(NEW, "web")],
    source: [NEW],
  });
  expect(prepared(reserve(OLD), { role: undefined }).reserve).toEqual({ resources: [NEW], source: [NEW] });
});

test("a LAUNCH gets its executor's framework id and its health check's type filled in", () => {
  const command = { value: "true" };
  const http = { port: 80 };
  const executor = executorInfo({ framework_id: undefined });
  const task_infos = [{ command }, { http }, { command, http }, { tcp: http }].map((health_check) =>
    taskInfo({ executor, health_check }),
  );
  const tasks = tasksOf(prepared({ type: "LAUNCH", launch: { task_infos } }));
  expect(tasks.map((task) => task.health_check?.type)).toEqual(["COMMAND", "HTTP", undefined, undefined]);
  expect(tasks[0]?.executor?.framework_id).toEqual(FRAMEWORK_ID);
});

test("each task of a group carries the group's upgraded executor", () => {
  const launch_group = {
    executor: executorInfo({ resources: [OLD] }),
    task_group: { tasks: [taskInfo(), taskInfo()] },
  };
  const executors = tasksOf(prepared({ type: "LAUNCH_GROUP", launch_group })).map((task) => task.executor);
  const expected = executorInfo({ resources: [allocated(NEW)] });
  expect(executors).toEqual([expected, expected]);
});

test("only the body that the type selects has tasks", () => {
  expect(tasksOf({ type: "RESERVE", launch: { task_infos: [taskInfo()] } })).toEqual([]);
});

test("tasks and executors convert between the two formats", () => {
  const executorWith = (resource: Resource) => executorInfo({ resources: [resource] });
  const taskWith = (resource: Resource) =>
    taskInfo({ resources: [resource], executor: executorWith(resource), ...unknown });
  expect(downgradeTask(taskWith(allocated(NEW)))).toEqual(taskWith(allocated(OLD)));
  expect(downgrade(executorWith(NEW))).toEqual(executorWith(OLD));
  expect(upgradeExecutor(executorWith(OLD), ROLE)).toEqual(executorWith(allocated(NEW)));
});
