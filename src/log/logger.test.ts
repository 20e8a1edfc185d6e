import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDirectory } from "../system/testing/scratch.js";
import { createLogger } from "./logger.js";
import { readableLine } from "./readable.js";

test("--log_dir gets JSON lines from --logging_level up, and --quiet keeps them off stderr", () => {
  const stderr = vi.spyOn(process.stderr, "write");
  onTestFinished(() => stderr.mockRestore());
  const logDir = join(scratchDirectory(), "logs");
  const log = createLogger("master", { quiet: true, loggingLevel: "WARNING", logDir });
  log.info("Left out");
  log.warn({ agent: "a1" }, "Kept");
  expect(JSON.parse(readFileSync(join(logDir, "holdfast-master.log"), "utf8"))).toEqual({
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    level: "warn",
    program: "master",
    agent: "a1",
    msg: "Kept",
  });
  expect(stderr).not.toHaveBeenCalled();
});

test("a log directory that cannot be made stops the start", () => {
  const logDir = join(scratchDirectory(), "file");
  writeFileSync(logDir, "");
  expect(() => createLogger("master", { logDir })).toThrow("(--log_dir): a file is in the way");
});

test.runIf(process.platform === "linux")("a full log disk is reported once, and stops nothing", () => {
  const report = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => report.mockRestore());
  const logDir = scratchDirectory();
  symlinkSync("/dev/full", join(logDir, "holdfast-master.log"));
  const log = createLogger("master", { quiet: true, logDir });
  log.info("One");
  log.info("Two");
  expect(report.mock.calls).toEqual([[expect.stringContaining("the disk is full")]]);
});

test("a terminal's line shows the fields, and no control character that a peer sent", () => {
  const time = new Date(2030, 0, 1, 9, 5, 7, 42).toISOString();
  const record = {
    level: "info",
    time,
    program: "master",
    msg: "Added\n\u001b[2J",
    id: "f1",
    title: "a b",
    n: 2,
  };
  expect(readableLine(JSON.stringify(record))).toBe(
    '09:05:07.042 INFO   master  Added\\u000a\\u001b[2J  id=f1 title="a b" n=2\n',
  );
});

test("a URI's password and query are left out, and a flush counts the lines that were", () => {
  const logDir = scratchDirectory();
  const log = createLogger("master", { quiet: true, logDir });
  for (let index = 0; index < 12; index++) log.warn("Failed: 'https://me:p@ss@host/a.tgz?sig=abc' is gone?");
  log.flush();
  const lines = readFileSync(join(logDir, "holdfast-master.log"), "utf8").trimEnd().split("\n");
  expect(lines.slice(-2).map((line) => JSON.parse(line))).toMatchObject([
    { msg: "Failed: 'https://host/a.tgz' is gone?" },
    { msg: "Left out repeated lines", name: "Failed", count: 2 },
  ]);
});
