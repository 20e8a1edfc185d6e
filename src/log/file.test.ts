import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { fileSink } from "./file.js";

test.each([
  [2, ["2026-01-01", "log", "log.2099-01-03", "log.2099-01-04"], "day 5\n"],
  [0, ["2026-01-01", "log"], "day 1\nday 2\nday 3\nday 4\nday 5\n"],
])("with %i days to keep, older lines are deleted, and no other file is", (keptDays, names, current) => {
  const directory = mkdtempSync(join(tmpdir(), "holdfast-log-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, "2026-01-01"), "");
  const sink = fileSink(join(directory, "log"), keptDays);
  for (const day of [1, 2, 3, 4, 5]) {
    vi.spyOn(Date, "now").mockReturnValue(Date.UTC(2099, 0, day));
    sink.write(`day ${day}\n`);
  }
  expect(readdirSync(directory).sort()).toEqual(names);
  expect(readFileSync(join(directory, "log"), "utf8")).toBe(current);
});
