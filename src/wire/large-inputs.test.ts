import fc from "fast-check";
import { expect, it } from "vitest";
import { readProtobufInSteps } from "./codec/protobuf-reader.js";
import { BusyError } from "./errors.js";
import { Call } from "./generated/scheduler.js";
import { afterWaiting, decodeInOrder, enqueue } from "./large-inputs.js";
import { encodeAs, MediaType } from "./media.js";
import { decode, encode } from "./protobuf.js";
import { fuzzRuns } from "./testing/arbitraries.js";

const task = (index) => ({
  name: "x".repeat(100),
  task_id: { value: `t${index}` },
  agent_id: { value: "a" },
});

function accept(count) {
  const launch = { task_infos: Array.from({ length: count }, (_, index) => task(index)) };
  return { type: "ACCEPT", accept: { operations: [{ type: "RESERVE" }, { type: "LAUNCH", launch }] } };
}

function inSteps(bytes) {
  const steps = readProtobufInSteps(Call, bytes);
  for (let count = 0; ; count++) {
    const { done, value } = steps.next();
    if (done) return { value, count };
  }
}

function outcomeOf(read) {
  try {
    return encode(Call, read());
  } catch (error) {
    return error.message;
  }
}

it("protobuf is read in many steps, and a message that comes twice is merged", () => {
  const once = encode(Call, accept(2000));
  const bytes = Buffer.concat([once, once]);
  const { value, count } = inSteps(bytes);
  expect(value).toEqual(decode(Call, bytes));
  expect([value.accept.operations.length, count > 10]).toEqual([4, true]);
});

it("protobuf that is damaged gives in steps what it gives at once", () => {
  const bytes = encode(Call, accept(600));
  const places = fc.oneof(fc.nat(40), fc.nat(bytes.length - 1));
  fc.assert(
    fc.property(places, fc.nat(255), (place, byte) => {
      const damaged = Buffer.from(bytes).fill(byte, place, place + 1);
      const [stepped, whole] = [() => inSteps(damaged).value, () => decode(Call, damaged)].map(outcomeOf);
      expect(Buffer.from(stepped).equals(Buffer.from(whole)), `${stepped.slice(0, 200)}`).toBe(true);
    }),
    fuzzRuns(300),
  );
});

it("the objects of all the parts count toward one limit", () => {
  const operation = { reserve: {}, unreserve: {}, create: {}, destroy: {} };
  const bytesOf = (count) => encode(Call, { accept: { operations: Array(count).fill(operation) } });
  expect(inSteps(bytesOf(250_000)).value.accept.operations).toHaveLength(250_000);
  expect(() => inSteps(bytesOf(300_000))).toThrow("millions of nearly empty objects");
});

it("what is made of a waiting input is made in its order, and a fault in that spares the next", async () => {
  const [connection, seen] = [{}, []];
  const read = (count, use) =>
    decodeInOrder(connection, MediaType.protobuf, Call, encode(Call, accept(count)), use);
  const note = (call) => seen.push(call.accept.operations[1].launch.task_infos.length);
  const fail = () => {
    throw new Error("no use");
  };
  const outcomes = await Promise.allSettled([read(3000, note), read(3000, fail), read(1, note)]);
  expect(outcomes.map(({ value, reason }) => value ?? reason.message)).toEqual([1, "no use", 2]);
  expect(seen).toEqual([3000, 1]);
});

it.each(Object.values(MediaType))(
  "nothing overtakes a large input in %s but another connection's",
  async (type) => {
    const [own, other, seen] = [{}, {}, []];
    const read = async (name, connection, call) => {
      const decoded = decodeInOrder(connection, type, Call, encodeAs(type, Call, call), (read) => read);
      expect(decoded instanceof Promise ? await decoded : decoded).toEqual(call);
      seen.push(name);
    };
    const all = [
      read("large", own, accept(3000)),
      read("small", own, accept(1)),
      read("other", other, accept(1)),
    ];
    await new Promise((resolve) => afterWaiting(own, resolve));
    expect(seen).toEqual(["other", "large", "small"]);
    await Promise.all(all);
  },
);

it("past the limit an input is refused at once, and later there is room again", async () => {
  const half = 2 ** 27;
  const waiting = enqueue({}, half, () => "first");
  await expect(enqueue({}, half + 1, () => {})).rejects.toThrow(BusyError);
  expect([await waiting, await enqueue({}, half + 1, () => "later")]).toEqual(["first", "later"]);
});
