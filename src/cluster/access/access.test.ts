import { describe, expect, test } from "vitest";
import { reservedFor, scalar, volume } from "../../resources/testing/builders.js";
import type { ACLs } from "../../wire/generated/acls.js";
import type { Offer_Operation, Resource } from "../../wire/generated/mesos.js";
import type { OperatorCommand } from "../inputs.js";
import { PuppetAgent } from "../testing/agent.js";
import { CREATE_DISK, MOUNT_DISK, OPERATOR_OF_DB, RAW_DISK, RESERVE, withId } from "../testing/operations.js";
import { DRIVER_PID, idle, POD_RESOURCES } from "../testing/scenes.js";
import { PuppetScheduler, taskInfo } from "../testing/scheduler.js";
import { World } from "../testing/world.js";
import { needsOfOperation } from "./needs.js";

const ANY = { type: "ANY" } as const;
const NONE = { type: "NONE" } as const;
const some = (...values: string[]) => ({ values });
const NOT_AUTHORIZED = expect.stringContaining("Not authorized");

describe("a framework", () => {
  const NO_DB: ACLs = { register_frameworks: [{ principals: NONE, roles: some("db") }] };
  const capabilities = [{ type: "MULTI_ROLE" }] as const;

  test.each([undefined, DRIVER_PID])("needs every one of its roles to subscribe (pid %s)", (pid) => {
    const world = new World({ acls: NO_DB });
    const app = new PuppetScheduler(world, { pid, info: { capabilities, roles: ["web", "db"] } }).subscribe();
    expect(app.heard("ERROR")).toEqual([NOT_AUTHORIZED]);
    expect([...world.state.frameworks.values()]).toEqual([]);
  });

  test("with no roles is let in only by permissive ACLs", () => {
    const states = [true, false].map(
      (permissive) =>
        new PuppetScheduler(new World({ acls: { permissive } }), { info: { capabilities } }).subscribe()
          .state,
    );
    expect(states).toEqual(["ACTIVE", undefined]);
  });

  test("cannot gain a refused role by an update, or by subscribing again", () => {
    const { world, app } = idle({ config: { acls: NO_DB }, info: { capabilities, roles: ["web"] } });
    app.info = { ...app.info, id: { value: app.id }, roles: ["db"] };
    const update_framework = { framework_info: app.info };
    expect(app.call({ type: "UPDATE_FRAMEWORK", update_framework }).status).toBe("forbidden");
    expect(app.subscribe().heard("ERROR")).toEqual([NOT_AUTHORIZED]);
    expect(world.state.frameworks.get(app.id)?.info.roles).toEqual(["web"]);
  });

  test("cannot be taken over by another principal that names none", () => {
    const { world, app } = idle({ info: { principal: "app" } });
    const framework_id = { value: app.id };
    const subscribe = { framework_info: { ...app.info, id: framework_id, principal: undefined } };
    const from = { kind: "http", streamId: "other", principal: "other" } as const;
    world.send({ type: "schedulerCall", from, call: { type: "SUBSCRIBE", framework_id, subscribe } });
    expect(app.heard()).toEqual([]);
    expect(app.call({ type: "REVIVE" }).status).toBe("accepted");
  });

  test("runs only the tasks whose user it may use", () => {
    const acls = { run_tasks: [{ principals: NONE, users: some("root") }] };
    const { agent, app } = idle({ config: { acls }, info: { user: "root" } });
    const task = (id: string, user?: string) => ({
      ...taskInfo(agent, id),
      command: { value: "work", user },
    });
    const executor = { executor_id: { value: "e" }, command: { value: "serve", user: "web" } };
    const custom = { ...taskInfo(agent, "custom"), command: undefined, executor };
    const task_infos = [task("inherits"), task("named", "root"), task("other", "web"), custom];
    app.accept(agent, { type: "LAUNCH", launch: { task_infos } });
    expect(app.heard()).toEqual([
      "inherits TASK_ERROR REASON_TASK_UNAUTHORIZED",
      "named TASK_ERROR REASON_TASK_UNAUTHORIZED",
    ]);
    expect(agent.tasks.map(({ name }) => name)).toEqual(["other", "custom"]);
  });

  test.each([
    ["root", "", undefined],
    ["", undefined, undefined],
    ["web", "web", "root"],
    ["root", "web", ""],
  ])(
    "cannot reach a refused user as %j, with a task of %j and an executor of %j",
    (user, ofTask, ofExecutor) => {
      const acls = { run_tasks: [{ principals: NONE, users: some("root") }] };
      const { agent, app } = idle({ config: { acls }, info: { user }, resources: POD_RESOURCES });
      const executor = {
        executor_id: { value: "e" },
        framework_id: { value: app.id },
        resources: [scalar("cpus", 0.1), scalar("mem", 32), scalar("disk", 32)],
        type: ofExecutor === undefined ? "DEFAULT" : "CUSTOM",
        command: ofExecutor === undefined ? undefined : { value: "serve", user: ofExecutor },
      } as const;
      const tasks = [{ ...taskInfo(agent, "t"), command: { value: "work", user: ofTask } }];
      app.accept(agent, { type: "LAUNCH_GROUP", launch_group: { executor, task_group: { tasks } } });
      expect(app.heard()).toEqual(["t TASK_ERROR REASON_TASK_GROUP_UNAUTHORIZED"]);
    },
  );

  test("has a refused group fail as a whole, and is offered its resources again", () => {
    const acls = { run_tasks: [{ principals: ANY, users: NONE }] };
    const { agent, app, world } = idle({ config: { acls }, resources: POD_RESOURCES });
    app.launchGroup(agent, ["a", "b"]);
    expect(app.heard()).toEqual(["a", "b"].map((id) => `${id} TASK_ERROR REASON_TASK_GROUP_UNAUTHORIZED`));
    world.advance(2000);
    expect([agent.claims, app.offeredCpus]).toEqual([[], 4]);
  });

  test("is told of an operation that it may not make", () => {
    const acls = { reserve_resources: [{ principals: some("ops"), roles: NONE }] };
    const { agent, app } = idle({ config: { acls }, info: OPERATOR_OF_DB });
    app.accept(agent, withId(RESERVE));
    expect([app.heard(), agent.operations]).toEqual([["op OPERATION_ERROR"], []]);
  });
});

describe("an agent", () => {
  const acls: ACLs = {
    permissive: false,
    register_agents: [{ principals: some("rack"), agents: ANY }],
    reserve_resources: [{ principals: ANY, roles: some("db") }],
  };

  test.each([
    ["rack", "cpus:4", 1],
    ["rack", "cpus(db):4", 1],
    ["rack", "cpus(web):4", 0],
    ["rack", "cpus(db):4;mem:64", 0],
    ["other", "cpus:4", 0],
    [undefined, "cpus:4", 0],
  ])(
    "with the principal %s and %s makes %i agents, and is never told to shut down",
    (principal, resources, count) => {
      for (const name of ["register", "reregister"] as const) {
        const world = new World({ acls });
        const agent = new PuppetAgent(world, { resources });
        const inventory = agent.inventory();
        const body = {
          ...inventory,
          slave: { ...inventory.slave, id: name === "register" ? undefined : { value: "S1" } },
        };
        world.send({
          type: "agentMessage",
          from: agent.pid,
          actor: "master",
          principal,
          message: { name, body },
        });
        expect([...world.state.agents.values()]).toHaveLength(count);
        expect(agent.messages.map((message) => message.name)).not.toContain("shutdown");
      }
    },
  );
});

describe("an operator", () => {
  const command = (world: World, sent: OperatorCommand) =>
    world.send({ type: "operator", command: sent }).status;

  test("cannot destroy another's volume by naming itself as the creator", () => {
    const acls = { destroy_volumes: [{ principals: NONE, creator_principals: some("ops") }] };
    const { world, agent } = idle({ config: { acls }, resources: POD_RESOURCES });
    const operate = (principal: string, operation: Offer_Operation) =>
      command(world, { type: "operate", agentId: agent.id, operation, principal });
    const madeBy = (principal: string): Resource[] => {
      const plain = volume("v", 10);
      return [{ ...plain, disk: { ...plain.disk, persistence: { id: "v", principal } } }];
    };
    operate("ops", { type: "RESERVE", reserve: { resources: [reservedFor("db", scalar("disk", 10))] } });
    expect(operate("ops", { type: "CREATE", create: { volumes: madeBy("ops") } })).toBe("accepted");
    expect(operate("app", { type: "DESTROY", destroy: { volumes: madeBy("app") } })).toBe("forbidden");
  });

  test("cannot get past a rule with blank space, or with an empty request", () => {
    const world = new World({
      acls: {
        update_weights: [{ principals: NONE, roles: some("db") }],
        update_maintenance_schedules: [{ principals: ANY, machines: NONE }],
      },
    });
    expect(command(world, { type: "updateWeights", weights: [{ role: " db ", weight: 2 }] })).toBe(
      "forbidden",
    );
    expect(command(world, { type: "updateSchedule", schedule: {} })).toBe("forbidden");
  });
});

const CPU = scalar("cpus", 1);
const IN_A = reservedFor("a", CPU);
const move = (source: Resource[], resources: Resource[]) =>
  ({ type: "RESERVE", reserve: { source, resources } }) as const;

test.each<[Offer_Operation, string[]]>([
  [
    move([reservedFor("a/b", IN_A)], [reservedFor("a/c", IN_A)]),
    ["unreserve_resources ops", "reserve_resources a/c"],
  ],
  [move([CPU], [reservedFor("a/c", IN_A)]), ["reserve_resources a", "reserve_resources a/c"]],
  [move([IN_A], [IN_A]), []],
  [
    move([reservedFor("b", scalar("mem", 0)), IN_A], [reservedFor("b", CPU)]),
    ["unreserve_resources ops", "unreserve_resources ops", "reserve_resources b"],
  ],
  [
    { type: "RESERVE", reserve: { resources: [{ ...CPU, role: "old", reservation: {} }] } },
    ["reserve_resources old"],
  ],
  [
    { type: "UNRESERVE", unreserve: { resources: [{ ...CPU, role: "a", reservation: {} }] } },
    ["unreserve_resources ANY"],
  ],
  [CREATE_DISK, ["create_mount_disks *"]],
  [
    { type: "CREATE_DISK", create_disk: { source: RAW_DISK, target_type: "BLOCK" } },
    ["create_block_disks *"],
  ],
  [
    { type: "DESTROY_DISK", destroy_disk: { source: reservedFor("a", MOUNT_DISK) } },
    ["destroy_mount_disks a"],
  ],
  [{ type: "DESTROY_DISK", destroy_disk: { source: RAW_DISK } }, ["destroy_raw_disks *"]],
  [
    { type: "DESTROY_DISK", destroy_disk: { source: { ...RAW_DISK, disk: { source: { type: "BLOCK" } } } } },
    ["destroy_block_disks *"],
  ],
])("operation %# takes the right permissions", (operation, expected) => {
  const needs = needsOfOperation(operation, undefined);
  expect(needs.map(({ action, object = "ANY" }) => `${action} ${object}`)).toEqual(expected);
});
