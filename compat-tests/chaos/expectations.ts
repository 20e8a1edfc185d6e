import { expect } from "vitest";
import { offered, type TestScheduler } from "../support/scheduler.js";
import { waitFor } from "../support/wait.js";
import type { HeldTask, Scene } from "./fixture.js";

/** A framework that answers no offer, so that its offers add up to all that was ever free. */
export function subscribeOnlooker(scene: Scene): Promise<TestScheduler> {
  return scene.subscribe({ name: "onlooker" });
}

export async function expectOffered(onlooker: TestScheduler, cpus: number): Promise<void> {
  await waitFor(`offers of ${cpus} cpus`, () => offered(onlooker.offers, "cpus") >= cpus);
  expect(offered(onlooker.offers, "cpus")).toBe(cpus);
}

export async function waitForRemovals(scene: Scene): Promise<void> {
  await waitFor("every removal to finish", async () => (await scene.master.removals()).length === 0);
}

/** On an agent with 2 cpus, the task's cpu is offered once its process is gone, and not before. */
export async function expectHeldUntilExit(scene: Scene, onlooker: TestScheduler, task: HeldTask) {
  await onlooker.nextOffer();
  const { slaves } = await scene.master.state();
  expect(slaves).toMatchObject([{ used_resources: { cpus: 1 } }]);
  expect(offered(onlooker.offers, "cpus")).toBe(1);
  expect(task.isRunning()).toBe(true);

  await task.exit(0);

  await expectOffered(onlooker, 2);
}

/** The task is told to stop, and keeps its cpu until it has. */
export async function expectStopped(scene: Scene, onlooker: TestScheduler, task: HeldTask) {
  await waitFor("SIGTERM to reach the task", () => task.wasSignalled());
  await expectHeldUntilExit(scene, onlooker, task);
}

export async function expectRefused(scene: Scene, frameworkId: string): Promise<void> {
  const returning = await scene.subscribe({ id: { value: frameworkId }, checkpoint: true });
  expect(returning.events).toEqual([{ type: "ERROR", error: { message: "Framework has been removed" } }]);
}

/** The states in the updates that a scheduler has had since the first with `state`, without repeats. */
export function statesSince(scheduler: TestScheduler, state: string): string[] {
  const states: string[] = scheduler.updates.map((update) => update.state);
  return [...new Set(states.slice(states.indexOf(state)))];
}
