import type { Stop_Cause } from "../../wire/generated/checkpoint.js";
import { CommandTask } from "../tasks/command-task.js";
import { nextStop } from "../tasks/statuses.js";
import type { Task } from "../tasks/task.js";
import { Executor } from "./executor.js";

/** The executor of task groups. It has no process: the agent runs each task as it runs a command task. */
export class DefaultExecutor extends Executor {
  /** Tasks that had ended when the last agent stopped, perhaps before it had stopped their groups. */
  private readonly endedEarlier: Task[] = [];

  get outlivesAgent(): boolean {
    return this.record.framework.checkpoint === true;
  }

  override add(task: Task): void {
    super.add(task);
    if (task.hasEnded) this.endedEarlier.push(task);
  }

  launch(): void {
    this.save({});
  }

  recover(): void {
    const { stop } = this.record;
    if (stop) this.shutDown(stop.cause, stop.grace_ms);
    for (const task of this.endedEarlier.splice(0)) this.stopGroupAfter(task);
    if (this.tasks.size === 0) this.end(0);
  }

  shutDown(cause: Stop_Cause, maxGraceMs?: number): void {
    if (this.hasEnded) return;
    const stop = nextStop(this.record.stop, { cause }, this.graceWithin(maxGraceMs));
    this.save({ stop });
    for (const task of this.commandTasks()) task.shutDown(stop.cause, stop.grace_ms);
  }

  onTaskEnded(task: Task): void {
    this.tasks.delete(task.id);
    if (this.isWanted) this.stopGroupAfter(task);
    if (this.tasks.size === 0) this.end(0);
  }

  private stopGroupAfter({ id, state, record }: Task): void {
    if (state === "TASK_FINISHED") return;
    const message = `Task ${id} of the same group ended as ${state}`;
    for (const task of this.commandTasks()) {
      if (task.record.group_id === record.group_id && task.isWanted)
        task.kill({ cause: "GROUP_FAILURE", message });
    }
  }

  private commandTasks(): CommandTask[] {
    return [...this.tasks.values()].filter((task) => task instanceof CommandTask);
  }
}
