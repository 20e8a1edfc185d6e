/** What a pretend agent runs, and how it reports on that. */
import { randomUUID } from "node:crypto";
import type { Json, JsonObject } from "../../replay/recording.js";
import { at, defined } from "../resource-text.js";

const ENDS = /FINISHED|FAILED|KILLED|ERROR|LOST|DROPPED|GONE/;

export const isEnd = (state: Json | undefined): boolean => ENDS.test(String(state));

export const newUuid = (): string => Buffer.from(randomUUID().replaceAll("-", ""), "hex").toString("base64");

export const idAt = (value: Json | undefined, ...path: string[]): string =>
  String(at(value, ...path, "value"));

export interface Task {
  readonly id: string;
  readonly frameworkId: string;
  readonly description: JsonObject;
  state: string;
  readonly statuses: JsonObject[];
  /** Oldest first. As on a stock agent, only the first is being delivered. */
  readonly updates: JsonObject[];
}

/** What a `Task` takes from its `TaskInfo`. */
const DESCRIBING_FIELDS = [
  "name",
  "task_id",
  "agent_id",
  "resources",
  "labels",
  "discovery",
  "container",
  "health_check",
  "kill_policy",
  "limits",
];

export class AgentWork {
  readonly frameworks = new Map<string, JsonObject>();
  readonly completed = new Map<string, { framework_info: JsonObject; tasks: JsonObject[] }>();
  tasks: Task[] = [];
  executors: JsonObject[] = [];

  /** @param send Takes a `StatusUpdate` that lacks only the agent's id. */
  constructor(private readonly send: (update: JsonObject) => void) {}

  add(framework: JsonObject, info: JsonObject, state = "TASK_STAGING"): Task {
    const frameworkId = idAt(framework, "id");
    const [framework_id, executor_id] = [framework.id, at(info, "executor", "executor_id")];
    const user = at(info, "command", "user") ?? at(info, "executor", "command", "user");
    const copied = Object.fromEntries(DESCRIBING_FIELDS.map((name) => [name, info[name]]));
    const description = defined({ ...copied, framework_id, executor_id, user });
    const task = { id: idAt(info, "task_id"), frameworkId, description, state, statuses: [], updates: [] };
    if (!this.frameworks.has(frameworkId)) this.frameworks.set(frameworkId, framework);
    this.tasks.push(task);
    if (executor_id && !this.executor(idAt(executor_id), frameworkId))
      this.executors.push({ ...Object(info.executor), framework_id });
    return task;
  }

  task(id: string, frameworkId?: string): Task | undefined {
    return this.tasks.findLast(
      (task) => task.id === id && (frameworkId ?? task.frameworkId) === task.frameworkId,
    );
  }

  executor(id: string, frameworkId?: string): JsonObject | undefined {
    return this.executors.find(
      (each) =>
        idAt(each, "executor_id") === id && [undefined, idAt(each, "framework_id")].includes(frameworkId),
    );
  }

  /** For a task that it may not have. */
  updateOf(frameworkId: string, taskId: string, state: string, fields: JsonObject): JsonObject {
    const [timestamp, uuid] = [Date.now() / 1000, newUuid()];
    const status = {
      task_id: { value: taskId },
      state,
      source: "SOURCE_EXECUTOR",
      timestamp,
      uuid,
      ...fields,
    };
    return { framework_id: { value: frameworkId }, status, timestamp, uuid: status.uuid };
  }

  report(task: Task, state: string, fields: JsonObject = {}): void {
    const executor_id = task.description.executor_id ?? { value: task.id };
    const update = {
      ...this.updateOf(task.frameworkId, task.id, state, { executor_id, ...fields }),
      executor_id,
    };
    task.state = state;
    task.statuses.push(Object(at(update, "status")));
    if (task.updates.push(update) === 1) this.deliver(task);
  }

  deliver({ updates: [update], state }: Task): void {
    if (update) this.send({ ...update, latest_state: state });
  }

  acknowledge(uuid: Json | undefined): void {
    const task = this.tasks.find(({ updates }) => updates[0] && updates[0].uuid === uuid);
    if (!task) return;
    if (isEnd(at(task.updates.shift(), "status", "state"))) this.retire((each) => each === task);
    else this.deliver(task);
  }

  /** Lets the chosen tasks go, and any framework that then has nothing left. */
  retire(isChosen: (task: Task) => boolean): void {
    for (const task of this.tasks.filter(isChosen))
      if (isEnd(task.state)) this.historyOf(task.frameworkId).tasks.push(listed(task));
    this.tasks = this.tasks.filter((task) => !isChosen(task));
    const busy = [
      ...this.tasks.map((task) => task.frameworkId),
      ...this.executors.map((each) => idAt(each, "framework_id")),
    ];
    for (const id of this.frameworks.keys()) {
      if (busy.includes(id)) continue;
      this.historyOf(id);
      this.frameworks.delete(id);
    }
  }

  removeFramework(id: string): void {
    this.executors = this.executors.filter((each) => idAt(each, "framework_id") !== id);
    this.retire(({ frameworkId }) => frameworkId === id);
  }

  inventory(): JsonObject {
    return {
      frameworks: [...this.frameworks.values()],
      tasks: this.tasks.map(listed),
      executor_infos: this.executors,
      completed_frameworks: [...this.completed]
        .filter(([id]) => !this.frameworks.has(id))
        .map(([, each]) => each),
    };
  }

  private historyOf(id: string) {
    const history = this.completed.get(id) ?? { framework_info: this.frameworks.get(id) ?? {}, tasks: [] };
    this.completed.set(id, history);
    return history;
  }
}

function listed({ description, state, statuses, updates: [update] }: Task): JsonObject {
  const delivering = at(update, "status") ?? statuses.at(-1);
  const [status_update_state, status_update_uuid] = [at(delivering, "state"), at(delivering, "uuid")];
  return defined({ ...description, state, statuses, status_update_state, status_update_uuid });
}
