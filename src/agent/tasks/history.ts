import type { TaskRecord } from "../../wire/generated/checkpoint.js";
import type { FrameworkInfo } from "../../wire/generated/mesos.js";

/** As many as Mesos shows. */
const MAX_COMPLETED_FRAMEWORKS = 50;

export interface FrameworkHistory {
  readonly info: FrameworkInfo;
  readonly completed: readonly TaskRecord[];
}

/** Recently completed tasks, kept in memory so that clients can still find their sandboxes. */
export class History {
  /** In order of last use. */
  private readonly frameworks = new Map<string, FrameworkHistory>();

  constructor(
    private readonly maxTasksPerFramework: number,
    private readonly isLive: (frameworkId: string) => boolean,
  ) {}

  add(frameworkId: string, record: TaskRecord): void {
    const all = [...this.tasksOf(frameworkId), record];
    const completed = all.slice(Math.max(0, all.length - this.maxTasksPerFramework));
    this.frameworks.delete(frameworkId);
    this.frameworks.set(frameworkId, { info: record.framework, completed });
    for (const id of this.completedIds().slice(0, -MAX_COMPLETED_FRAMEWORKS)) this.frameworks.delete(id);
  }

  tasksOf(frameworkId: string): readonly TaskRecord[] {
    return this.frameworks.get(frameworkId)?.completed ?? [];
  }

  completedFrameworks(): FrameworkHistory[] {
    return this.completedIds().flatMap((id) => this.frameworks.get(id) ?? []);
  }

  private completedIds(): string[] {
    return [...this.frameworks.keys()].filter((id) => !this.isLive(id));
  }
}
