import { describe, expect, it } from "vitest";
import type { LiveProcess } from "./table.js";
import { ProcessTree, Snapshot } from "./tree.js";

const RUN = { id: "run", pid: 10, process_start: 100, boot_id: "", launched_at_ms: 0 };
const WRAPPER = { pid: 10, parent: 1, session: 10, start: 100 };

const orphan = (pid: number, session: number, start: number) => ({ pid, parent: 1, session, start });

const membersOf = (tree: ProcessTree, ...processes: LiveProcess[]) =>
  tree
    .update(new Snapshot(processes))
    .map(({ pid }) => pid)
    .sort();

describe("a run's process tree", () => {
  it("keeps a process, and the session it began, after its parent has gone", () => {
    const tree = new ProcessTree(RUN, undefined);
    expect(membersOf(tree, WRAPPER, { pid: 11, parent: 10, session: 11, start: 101 })).toEqual([10, 11]);
    expect(membersOf(tree, orphan(11, 11, 101), orphan(50, 50, 102))).toEqual([11]);
    expect(membersOf(tree, orphan(12, 11, 103))).toEqual([12]);
  });

  it("does not take in a new owner of a pid or of a session id", () => {
    const tree = new ProcessTree(RUN, Number.POSITIVE_INFINITY);
    expect(membersOf(tree, WRAPPER, orphan(11, 10, 101))).toEqual([10, 11]);
    expect(membersOf(tree, orphan(10, 10, 900), orphan(11, 10, 901))).toEqual([]);
    expect(membersOf(tree, orphan(11, 10, 901))).toEqual([]);
  });

  it("after a restart claims a dead wrapper's session only if a member is older than the wrapper's end", () => {
    expect(membersOf(new ProcessTree(RUN, 200), orphan(11, 10, 150), orphan(12, 10, 900))).toEqual([11, 12]);
    expect(membersOf(new ProcessTree(RUN, 200), orphan(12, 10, 900))).toEqual([]);
  });

  it("does not spread from a marked process to the foreign session it is in", () => {
    const marked = { pid: 21, parent: 20, session: 20, start: 150, runId: "run" };
    expect(membersOf(new ProcessTree(RUN, undefined), orphan(20, 20, 5), marked)).toEqual([21]);
  });
});
