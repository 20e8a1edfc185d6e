import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { engineFlags } from "./engine.js";

test("this Node has every flag that would be set on it", () => {
  const flags = ["loaded", "started"].flatMap((moment) => engineFlags(moment, process.versions.v8, []));
  expect(execFileSync(process.execPath, [...flags, "--print", "1"], { encoding: "utf8" })).toBe("1\n");
});

test("a flag that the operator gave stands, and the optimiser of a newer V8 is left alone", () => {
  expect(engineFlags("loaded", "12.4.254", [])).toEqual(["--no-allocation-site-pretenuring"]);
  expect(engineFlags("loaded", "12.4.254", ["--allocation-site-pretenuring"])).toEqual([]);
  expect(engineFlags("started", "12.4.254", [])).toEqual(["--heap-growing-percent=100"]);
  expect(engineFlags("started", "12.4.254", ["--heap_growing_percent=200"])).toEqual([]);
});
