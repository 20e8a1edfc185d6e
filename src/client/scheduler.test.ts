import { expect, onTestFinished, test } from "vitest";
import type { Event } from "../wire/generated/scheduler.js";
import { MasterError, Scheduler, type SchedulerOptions } from "./index.js";
import { FakeMaster, serve } from "./testing/fake-master.js";

const framework = { user: "u", name: "n" };
const ids = { agent_id: { value: "a1" }, task_id: { value: "t1" } };
const uuid = new Uint8Array(16).fill(7);
const UPDATE: Event = { type: "UPDATE", update: { status: { ...ids, state: "TASK_RUNNING", uuid } } };

/** A scheduler that has read its SUBSCRIBED. */
async function start(options: Partial<SchedulerOptions> = {}, existing?: FakeMaster) {
  const master = existing ?? (await FakeMaster.start());
  const scheduler = await Scheduler.subscribe({ master: master.address, framework, ...options });
  onTestFinished(() => scheduler.close());
  const next = async () => (await scheduler[Symbol.asyncIterator]().next()).value;
  expect(await next()).toMatchObject({ type: "SUBSCRIBED" });
  return { master, scheduler, next };
}

test.each(["json", "protobuf"] as const)(
  "in %s, an update is acknowledged only once handled",
  async (format) => {
    const { master, scheduler, next } = await start({ format });
    master.send(UPDATE);
    master.send({ type: "HEARTBEAT" });
    expect(await next()).toMatchObject({ update: { status: { state: "TASK_RUNNING" } } });
    await scheduler.kill("t1");
    expect(await next()).toEqual({ type: "HEARTBEAT" });
    expect(master.callTypes).toEqual(["SUBSCRIBE", "KILL", "ACKNOWLEDGE"]);
    expect(master.calls[2]).toMatchObject({
      framework_id: { value: "f1" },
      streamId: "stream-1",
      acknowledge: ids,
    });
    expect([...(master.calls[2]?.acknowledge?.uuid ?? [])]).toEqual([...uuid]);
  },
);

test("an update is left unacknowledged if it has no uuid, or if the caller acknowledges", async () => {
  const reconciled: Event = { type: "UPDATE", update: { status: { ...ids, state: "TASK_RUNNING" } } };
  for (const [acknowledge, event] of [
    [true, reconciled],
    [false, UPDATE],
  ] as const) {
    const { master, next } = await start({ acknowledge });
    master.send(event);
    master.send({ type: "HEARTBEAT" });
    await next();
    await next();
    expect(master.callTypes).toEqual(["SUBSCRIBE"]);
  }
});

test("leaving a loop loses no event, and events of unknown types are skipped", async () => {
  const { master, scheduler, next } = await start({ acknowledge: false });
  master.send({ type: "HEARTBEAT" });
  master.stream?.write('17\n{"type":"FUTURE"}');
  master.send(UPDATE);
  for await (const event of scheduler) if (event.type === "HEARTBEAT") break;
  expect(await next()).toMatchObject({ type: "UPDATE" });
});

test.each<[string, (master: FakeMaster) => unknown, string]>([
  ["ends", (master) => master.stream?.end(), "closed the event stream"],
  ["is reset", (master) => master.stream?.destroy(), "No answer from"],
  ["is garbled", (master) => master.stream?.write("<html>"), "Cannot understand"],
])("a stream that %s is opened again with the same framework id", async (_, breakStream, cause) => {
  const causes: string[] = [];
  const { master, scheduler, next } = await start({ onDisconnected: ({ message }) => causes.push(message) });
  master.refusals.push(503);
  breakStream(master);
  expect(await next()).toMatchObject({ type: "SUBSCRIBED" });
  await scheduler.call({ type: "REVIVE" });
  const again = { framework_id: { value: "f1" }, subscribe: { framework_info: { id: { value: "f1" } } } };
  expect(master.calls.slice(1)).toMatchObject([again, again, { type: "REVIVE", streamId: "stream-2" }]);
  expect(causes).toEqual([expect.stringContaining(cause)]);
});

test("a stock master's 404 while it starts does not end a scheduler that subscribes again", async () => {
  const { master, next } = await start();
  master.refusals.push(404);
  master.stream?.end();
  expect(await next()).toMatchObject({ type: "SUBSCRIBED" });
  expect(master.callTypes).toEqual(["SUBSCRIBE", "SUBSCRIBE", "SUBSCRIBE"]);
});

test("missed heartbeats count as a lost stream, which throws if reconnection is off", async () => {
  const master = await FakeMaster.start();
  master.heartbeatSeconds = 0.01;
  const { next } = await start({ reconnect: false }, master);
  await expect(next()).rejects.toThrow("it missed 5 heartbeats");
});

test("a resubscription that is forbidden is not tried again", async () => {
  const { master, next } = await start();
  master.refusals.push(403);
  master.stream?.end();
  await expect(next()).rejects.toMatchObject({ status: 403 });
});

test("a scheduler that was failed over does not fight its successor", async () => {
  const { master, next } = await start();
  master.send({ type: "ERROR", error: { message: "Framework failed over" } });
  master.stream?.end();
  expect(await next()).toMatchObject({ type: "ERROR" });
  expect(await next()).toBeUndefined();
  expect(master.callTypes).toEqual(["SUBSCRIBE"]);
});

test("a teardown or an abort ends the events without counting as a lost stream", async () => {
  const causes: unknown[] = [];
  const aborter = new AbortController();
  const first = await start({ onDisconnected: (cause) => causes.push(cause) });
  const second = await start({ onDisconnected: (cause) => causes.push(cause), signal: aborter.signal });
  const reads = [first.next(), second.next()];
  await first.scheduler.teardown();
  aborter.abort();
  expect(await Promise.all(reads)).toEqual([undefined, undefined]);
  expect(causes).toEqual([]);
});

test("a standby's redirect is followed, and calls go straight to the leader", async () => {
  const leader = await FakeMaster.start();
  let redirects = 0;
  const standby = await serve((request, response) => {
    redirects++;
    response.writeHead(307, { Location: `//${leader.address}/master${request.url}` }).end();
  });
  const { scheduler } = await start({ master: standby }, leader);
  await scheduler.call({ type: "SUPPRESS" });
  expect([redirects, ...leader.callTypes]).toEqual([1, "SUBSCRIBE", "SUPPRESS"]);
});

test("a refusal is a MasterError with the master's own words", async () => {
  const { master, scheduler } = await start();
  master.refusals.push(400);
  await expect(scheduler.kill("t1")).rejects.toEqual(
    new MasterError(`${master.address} answered 400: Not now`, 400),
  );
  master.error = "Framework has been removed";
  await expect(Scheduler.subscribe({ master: master.address, framework })).rejects.toThrow(master.error);
});
