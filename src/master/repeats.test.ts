import { expect, test } from "vitest";
import { ReregisterSlaveMessage, StatusUpdateMessage } from "../wire/generated/internal.js";
import { Repeats } from "./repeats.js";

test("only the same inventory, from the same agent and connection and still unanswered, is a repeat", async () => {
  const answered = Promise.resolve();
  const first = { name: ReregisterSlaveMessage.name, from: "agent", body: Buffer.of(1), connection: {} };
  const afterFirst = () => {
    const repeats = new Repeats(() => answered);
    expect(repeats.isRepeat(first)).toBe(false);
    return repeats;
  };
  for (const change of [
    { name: StatusUpdateMessage.name },
    { from: "other" },
    { body: Buffer.of(2) },
    { connection: {} },
  ]) {
    expect(afterFirst().isRepeat({ ...first, ...change })).toBe(false);
  }
  const repeats = afterFirst();
  expect(repeats.isRepeat({ ...first, body: Buffer.of(1) })).toBe(true);
  await answered;
  expect(repeats.isRepeat(first)).toBe(false);
});
