import { buffer } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { Call, Event as MasterEvent, Response } from "../wire/generated/master.js";
import { Resource } from "../wire/generated/mesos.js";
import type { Event } from "../wire/generated/scheduler.js";
import { decodeAs, encodeAs, MediaType } from "../wire/media.js";
import { decode, encode } from "../wire/protobuf.js";
import { frameRecord } from "../wire/recordio.js";
import { type Format, Operator, Scheduler } from "./index.js";
import { FakeMaster, serve } from "./testing/fake-master.js";

const framework = { user: "u", name: "n" };
const ids = { agent_id: { value: "a1" }, task_id: { value: "t1" } };
const task = { ...ids, name: "t" };
const offer = { id: { value: "o1" }, framework_id: { value: "f1" }, agent_id: ids.agent_id, hostname: "h" };
const uuid = new Uint8Array(16).fill(7);
const unavailability = { start: { nanoseconds: 1_798_700_000_123_456_789n } };
const limits = new Map([["cpus", { value: Number.POSITIVE_INFINITY }]]);

const throughJson = (value: unknown) => JSON.parse(JSON.stringify(value));

async function subscribe(format: Format) {
  const master = await FakeMaster.start();
  const scheduler = await Scheduler.subscribe({
    master: master.address,
    framework,
    format,
    acknowledge: false,
  });
  onTestFinished(() => scheduler.close());
  const next = async () => (await scheduler[Symbol.asyncIterator]().next()).value;
  await next();
  const receive = (event: Event) => {
    master.send(event);
    return next();
  };
  return { master, scheduler, next, receive };
}

async function expectMistake(attempt: () => unknown, message: string) {
  const error = await (async () => attempt())().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TypeError);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain("hunter2");
}

describe.each(["json", "protobuf"] as const)("in %s", (format) => {
  test("a mistake in a subscription is named, and nothing is sent", async () => {
    const master = await FakeMaster.start();
    for (const [options, message] of [
      [
        { framework: { ...framework, failoverTimeout: 100 } },
        "options.framework has no field 'failoverTimeout'. Did you mean 'failover_timeout'?",
      ],
      [
        { framework: { ...framework, failover_timeout: "100" } },
        `failover_timeout' must be a number, but is "100"`,
      ],
      [{ framework: { ...framework, failover_timeout: Number.NaN } }, "must be a number, but is NaN"],
      [{ framework: { ...framework, capabilities: [{ type: "PARTITION" }] } }, "must be one of UNKNOWN,"],
      [{ framework: { ...framework, roles: "web" } }, "framework.roles must be an array, but is a String"],
      [{ framework: { name: "n" } }, "framework_info.user' is required"],
      [{ framework: undefined }, "options.framework must be an object, but is undefined"],
      [{ on_disconnected() {} }, "Did you mean 'onDisconnected'?"],
      [{ acknowledge: "false" }, "options.acknowledge must be true or false"],
      [{ signal: new AbortController() }, "options.signal must be an AbortSignal"],
      [{ format: "proto" }, "options.format must be json or protobuf, not 'proto'"],
      [{ credential: "me:hunter2" }, "options.credential must be an object"],
      [{ credential: { principal: "me", password: "hunter2" } }, "It has principal, secret."],
    ])
      await expectMistake(
        () => Scheduler.subscribe({ master: master.address, framework, format, ...options }),
        message,
      );
    expect(master.calls).toEqual([]);
  });

  test("a mistake in a call is named at any depth, and nothing is sent", async () => {
    const { master, scheduler } = await subscribe(format);
    const launch = (fields: object) => () => scheduler.launch(offer, [{ ...task, ...fields }]);
    for (const [attempt, message] of [
      [
        launch({ healthCheck: {} }),
        "call.accept.operations[0].launch.task_infos[0] has no field 'healthCheck'. Did you mean 'health_check'?",
      ],
      [launch({ slave_id: "a1" }), "Did you mean 'agent_id'?"],
      [launch({ limits: { cpus: { valeu: 1 } } }), "limits.cpus has no field 'valeu'. Did you mean 'value'?"],
      [launch({ command: Promise.resolve({}) }), "command must be an object, but is a Promise"],
      [launch({ command: "sleep 1" }), "command must be an object, but is a String"],
      [launch({ data: "hunter2=" }), "data must be a Uint8Array, but is a String"],
      [launch({ data: { base64: "not base64!" } }), "data must be a Uint8Array"],
      [launch({ health_check: { type: 2 } }), "must be one of UNKNOWN, COMMAND, HTTP, TCP, but is 2"],
      [launch({ health_check: { http: { port: 80.5 } } }), "must be a whole number"],
      [() => scheduler.decline(offer, { refuseSeconds: 1 }), "Did you mean 'refuse_seconds'?"],
      [() => scheduler.kill(undefined), "'kill.task_id' is required"],
      [() => scheduler.call({ type: "SUPPRESS", revive: { roles: ["a"] } }), "goes with the type REVIVE"],
      [() => scheduler.call({ type: "revive" }), "must be one of"],
      [() => scheduler.call({ type: "SUBSCRIBE" }), "Use Scheduler.subscribe()"],
      [() => scheduler.acknowledge({ status: { ...ids, uuid } }), "status has no field 'status'"],
      [() => scheduler.readLog({ taskId: "t1" }), "Did you mean 'task_id'?"],
    ])
      await expectMistake(attempt, message);
    expect(master.callTypes).toEqual(["SUBSCRIBE"]);
  });

  test("a scheduler takes an id in either form, and a map as an object", async () => {
    const { master, scheduler } = await subscribe(format);
    await scheduler.kill(ids.task_id);
    await scheduler.decline("o1");
    await scheduler.launch(offer.id, [
      { name: "t", task_id: "t1", agent_id: "a1", limits: Object.fromEntries(limits) },
    ]);
    expect(master.calls.slice(1)).toMatchObject([
      { kill: { task_id: ids.task_id } },
      { decline: { offer_ids: [offer.id] } },
      { accept: { offer_ids: [offer.id], operations: [{ launch: { task_infos: [{ ...task, limits }] } }] } },
    ]);
    master.pages = {
      "/version": { holdfast_version: "1" },
      "/holdfast/logs?framework_id=f1&task_id=t1&file=stdout&offset=0": { data: "aGk=" },
    };
    expect(String((await scheduler.readLog({ task_id: ids.task_id }))?.data)).toBe("hi");
  });

  test("a scheduler's event is stored whole, and its parts can be sent back from the store", async () => {
    const { master, scheduler, receive } = await subscribe(format);
    const operation = { operation_id: { value: "p1" }, state: "OPERATION_FINISHED", uuid: { value: uuid } };
    const message = { agent_id: ids.agent_id, executor_id: { value: "e1" }, data: new Uint8Array([0, 255]) };
    const stored = [];
    for (const sent of [
      { type: "UPDATE", update: { status: { ...ids, state: "TASK_RUNNING", uuid } } },
      { type: "UPDATE_OPERATION_STATUS", update_operation_status: { status: operation } },
      { type: "MESSAGE", message },
      { type: "OFFERS", offers: { offers: [{ ...offer, unavailability }] } },
    ]) {
      const event = await receive(sent);
      expect(event).toEqual(sent);
      expect(Scheduler.parseEvent(JSON.stringify(event))).toEqual(sent);
      stored.push(throughJson({ ...event }));
    }
    expect(stored[2].message.data).toEqual({ base64: "AP8=" });
    expect(stored[3].offers.offers[0].unavailability.start).toEqual({ nanoseconds: "1798700000123456789" });

    await scheduler.acknowledge(stored[0].update.status);
    await scheduler.acknowledge(stored[1].update_operation_status.status);
    await scheduler.call(stored[2]);
    await scheduler.decline(stored[3].offers.offers[0]);
    expect(master.calls.slice(1)).toMatchObject([
      { acknowledge: { ...ids, uuid } },
      { acknowledge_operation_status: { operation_id: operation.operation_id, uuid } },
      { message },
      { decline: { offer_ids: [offer.id] } },
    ]);
  });

  test("an operator's events and answers are stored whole, and can be sent back", async () => {
    const mediaType = MediaType[format];
    const schedule = { windows: [{ machine_ids: [{ hostname: "h" }], unavailability }] };
    const added = { ...task, framework_id: offer.framework_id, state: "TASK_STAGING", limits };
    const event = { type: "TASK_ADDED", task_added: { task: added } };
    const calls: Call[] = [];
    const master = await serve(async (request, response) => {
      calls.push(decodeAs(mediaType, Call, await buffer(request)));
      if (calls.length === 1) response.write(frameRecord(encodeAs(mediaType, MasterEvent, event)));
      else response.end(encodeAs(mediaType, Response, { get_maintenance_schedule: { schedule } }));
    });
    const operator = new Operator({ master, format });
    const events = operator.events();
    expect(Operator.parseEvent(JSON.stringify((await events.next()).value))).toEqual(event);
    await events.return();

    const answer = throughJson(await operator.call({ type: "GET_MAINTENANCE_SCHEDULE" }));
    await operator.call({
      type: "UPDATE_MAINTENANCE_SCHEDULE",
      update_maintenance_schedule: answer.get_maintenance_schedule,
    });
    await operator.teardown(offer.framework_id);
    await operator.markAgentGone("a1");
    expect(calls.slice(2)).toMatchObject([
      { update_maintenance_schedule: { schedule } },
      { teardown: { framework_id: offer.framework_id } },
      { mark_agent_gone: { agent_id: ids.agent_id } },
    ]);
  });
});

test("a newer master's fields in an offer go back to it", async () => {
  const { master, scheduler, receive } = await subscribe("protobuf");
  const field99 = [0x98, 0x06, 1];
  const bytes = Uint8Array.from([...encode(Resource, { name: "cpus", type: "SCALAR" }), ...field99]);
  const event = await receive({
    type: "OFFERS",
    offers: { offers: [{ ...offer, resources: [decode(Resource, bytes)] }] },
  });
  await scheduler.launch(offer, [{ ...task, resources: event.offers.offers[0].resources }]);
  const [sent] = master.calls[1].accept.operations[0].launch.task_infos[0].resources;
  expect([...encode(Resource, sent)]).toEqual([...bytes]);
});

test("a reconnection keeps the settings of the last UPDATE_FRAMEWORK", async () => {
  const { master, scheduler, next } = await subscribe("json");
  const framework_info = { ...framework, id: scheduler.frameworkId, failover_timeout: 9 };
  await scheduler.call({ type: "UPDATE_FRAMEWORK", update_framework: { framework_info } });
  master.stream?.end();
  await next();
  expect(master.calls[2]).toMatchObject({ subscribe: { framework_info } });
});

test("an operator's queries take an id in either form, and a mistake is named before anything is sent", async () => {
  const requests: string[] = [];
  const master = await serve(async (request, response) => {
    requests.push(`${request.url} ${await buffer(request)}`);
    response.end("{}");
  });
  const operator = new Operator({ master });
  for (const [attempt, message] of [
    [
      () => operator.tasks({ frameworkId: "f1" }),
      "query has no field 'frameworkId'. Did you mean 'framework_id'?",
    ],
    [() => operator.agents({ role: "web" }), "It has offset, limit, id, search, match, state."],
    [() => operator.tasks("f1"), "query must be an object, but is a String"],
    [() => operator.tasks({ framework_id: null }), "query.framework_id must be a string, but is null"],
    [() => operator.tasks({ agent_id: { id: "a1" } }), "query.agent_id must be a string, but is an Object"],
    [
      () => operator.killTask({ framework_id: "f1", task_id: "t1", agentId: "a1" }),
      "Did you mean 'agent_id'?",
    ],
    [() => operator.drainAgent("a1", { mark_gone: true }), "Did you mean 'markGone'?"],
    [() => operator.decideHeld({ kind: "kill" }, "carry_out"), "must be carry-out or discard"],
    [() => operator.events({ onDisconnect() {} }), "Did you mean 'onDisconnected'?"],
    [() => operator.call({ type: "GET_METRICS", getMetrics: {} }), "Did you mean 'get_metrics'?"],
    [() => new Operator({ master, credentials: {} }), "Did you mean 'credential'?"],
  ])
    await expectMistake(attempt, message);

  await operator.tasks({ framework_id: offer.framework_id, agent_id: "a1", run: undefined });
  await operator.killTask({ framework_id: "f1", ...ids });
  await operator.dropTombstone(offer.framework_id);
  expect(requests).toEqual([
    "/holdfast/tasks?framework_id=f1&agent_id=a1 ",
    "/holdfast/tasks/kill frameworkId=f1&taskId=t1&agentId=a1",
    "/holdfast/tombstones/drop frameworkId=f1",
  ]);
});
