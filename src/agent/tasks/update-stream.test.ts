import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import type { TaskState } from "../../wire/generated/mesos.js";
import { newStatus } from "./statuses.js";
import { MAX_QUEUED_UPDATES, UpdateStream } from "./update-stream.js";

const statusOf = (state: TaskState) => newStatus({ task_id: { value: "t" }, state });

function createStream(isConnected = () => true) {
  const sent: string[] = [];
  const stream = new UpdateStream(
    ({ state }) => isConnected() && sent.push(`${state} ${Date.now() / 1000}`) > 0,
  );
  return { sent, stream };
}

describe("an update stream", () => {
  beforeEach(() => void vi.useFakeTimers({ now: 0 }));
  afterEach(() => void vi.useRealTimers());

  it("repeats an update at doubling intervals, up to ten minutes", () => {
    const { sent, stream } = createStream();
    stream.push(statusOf("TASK_RUNNING"));
    vi.advanceTimersByTime(2_000_000);
    expect(sent).toEqual(
      [0, 10, 30, 70, 150, 310, 630, 1230, 1830].map((second) => `TASK_RUNNING ${second}`),
    );
  });

  it("moves on only for the acknowledgement of its oldest update", () => {
    const { sent, stream } = createStream();
    const statuses = [statusOf("TASK_RUNNING"), statusOf("TASK_FINISHED")];
    for (const status of statuses) stream.push(status);
    const acknowledge = (index: number) => stream.acknowledge(statuses[index]?.uuid ?? new Uint8Array());
    expect([1, 0, 0, 1].map(acknowledge)).toEqual([false, true, false, true]);
    expect(sent).toEqual(["TASK_RUNNING 0", "TASK_FINISHED 0"]);
    expect(vi.getTimerCount()).toBe(0);
  });

  it("waits without a timer while there is no master", () => {
    let isConnected = false;
    const { sent, stream } = createStream(() => isConnected);
    stream.push(statusOf("TASK_RUNNING"));
    expect(vi.getTimerCount()).toBe(0);
    isConnected = true;
    stream.resend();
    expect(sent).toEqual(["TASK_RUNNING 0"]);
  });
});

it("keeps the oldest updates and the newest when nobody acknowledges", () => {
  const stream = new UpdateStream<{ uuid?: Uint8Array; index: number }>(() => false);
  for (let index = 0; index < 1000; index++) stream.push({ index });
  const kept = stream.unacknowledged.map(({ index }) => index);
  expect(kept).toEqual([...Array(MAX_QUEUED_UPDATES - 1).keys(), 999]);
});
