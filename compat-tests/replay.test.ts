import { describe, expect, test } from "vitest";
import { type Line, loadRecording, type Recording, recordingNames } from "./replay/recording.js";
import { ReplayError, replay } from "./replay/replay.js";

/** The groups of recordings that Holdfast replays. */
const GROUPS = ["core-", "partition-", "scheduler-", "operator-"];

describe.concurrent.each(GROUPS)("the %s recordings", (group) => {
  test.for(recordingNames(group))("%s replays", async (name) => {
    await expect(replay(loadRecording(name)).catch(showMasterLog)).resolves.toBeUndefined();
  });
});

function showMasterLog(error: unknown): never {
  if (error instanceof ReplayError) console.error(error.masterLog);
  throw error;
}

describe.concurrent("an altered recording", () => {
  /** The recording with one line replaced by any number of others. */
  function alter(name: string, number: number, replace: (line: Line) => Line[]): Recording {
    const recording = loadRecording(name);
    const lines = recording.lines.flatMap((line) => (line.number === number ? replace(line) : line));
    return { ...recording, lines };
  }

  const withText = (old: string, replacement: string) => (line: Line) => [
    JSON.parse(JSON.stringify(line).replace(old, replacement)),
  ];

  test("fails on a changed value, naming the line, the path and both values", async () => {
    const recording = alter("core-launch-json", 9, withText('"value":2}', '"value":3}'));

    await expect(replay(recording)).rejects.toThrow(
      /^core-launch-json\.ndjson:9 .*offers\[0\]\.resources\[1\]\.scalar\.value\n +recorded: 3\n +actual: +2$/,
    );
  });

  test("fails on a changed value in a protobuf message to an agent", async () => {
    const recording = alter(
      "core-launch-protobuf",
      14,
      withText('"launch_executor":true', '"launch_executor":false'),
    );

    await expect(replay(recording)).rejects.toThrow(
      /:14 .*body\.launch_executor\n +recorded: false\n +actual: +true$/,
    );
  });

  test("fails on an output that the master does not send", async () => {
    const recording = alter("core-http-errors", 30, (subscribed) => [
      subscribed,
      { ...subscribed, number: 1000 },
    ]);

    await expect(replay(recording, { patienceMs: 10_000 })).rejects.toThrow(
      /:1000 .*Gave up waiting for this output/,
    );
  });

  test("fails on an output that comes before its input", async () => {
    // The answers to two reconciliations are moved to after the third one's request, on line 31.
    const recording = loadRecording("core-reconcile");
    const at = recording.lines.find((line) => line.number === 32)?.at ?? 0;
    const lines = recording.lines.map((line) => ([27, 30].includes(line.number) ? { ...line, at } : line));

    await expect(replay({ ...recording, lines })).rejects.toThrow(/:(28|31) .*not recorded.*TASK_RUNNING/s);
  });

  test("fails on an output that was not recorded", async () => {
    const recording = alter("core-kill", 62, () => []);

    await expect(replay(recording)).rejects.toThrow(/:end: .*not recorded.*TASK_LOST/s);
  });
});
