import { expect, it } from "vitest";
import { SharedRecord, StreamQueue, StreamQueues } from "./stream-queues.js";

const MEGABYTE = 2 ** 20;
const record = () => new SharedRecord(new Uint8Array(MEGABYTE));

function queuesWithin(megabytes, count) {
  const all = new StreamQueues(megabytes * MEGABYTE);
  const overflowed = [];
  const queues = Array.from(
    { length: count },
    (_, index) => new StreamQueue(all, () => overflowed.push(index)),
  );
  return { queues, overflowed };
}

it("counts a record once, however many queues have it", () => {
  const { queues, overflowed } = queuesWithin(4, 40);
  for (const shared of [record(), record(), record()]) for (const queue of queues) queue.push(shared);
  expect(overflowed).toEqual([]);
});

it("empties the longest queue, whichever one the last record was for", () => {
  const {
    queues: [stuck, reading],
    overflowed,
  } = queuesWithin(4, 2);
  for (let count = 0; count < 3; count++) stuck.push(record());
  reading.push(record());
  expect([overflowed, stuck.bytes, reading.bytes]).toEqual([[0], 0, MEGABYTE]);
});

it("gives records back in order, and their room with them", () => {
  const {
    queues: [queue],
    overflowed,
  } = queuesWithin(4, 1);
  const records = Array.from({ length: 10 }, record);
  queue.push(records[0]);
  for (const [index, next] of records.slice(1).entries()) {
    queue.push(next);
    expect(queue.shift()).toBe(records[index]);
  }
  expect(overflowed).toEqual([]);
});
