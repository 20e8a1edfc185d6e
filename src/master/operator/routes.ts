import { agentIdOf, frameworkIdOf } from "../../cluster/ids.js";
import { Resources } from "../../resources/resources.js";
import { summarizeResources } from "../../resources/summary.js";
import { MESOS_VERSION } from "../../version.js";
import { Call, Response } from "../../wire/generated/master.js";
import type { Task } from "../../wire/generated/mesos.js";
import { encodeAs } from "../../wire/media.js";
import type { MasterContext } from "../context.js";
import {
  type App,
  acceptedMediaType,
  HttpError,
  readCall,
  respond,
  respondWithOutcome,
} from "../http/exchange.js";
import { type FrameworkView, type Holdings, Snapshot, standingOf } from "./snapshot.js";

export function addOperatorRoutes(app: App, { loop, info, config, startedMs }: MasterContext): void {
  const json = (path: string, view: (snapshot: Snapshot) => unknown) =>
    app.all(path, async (exchange) => {
      const body = await loop.read((state) =>
        view(new Snapshot(state, config.maxUnreachableTasksPerFramework)),
      );
      return respond(exchange, 200, { "Content-Type": "application/json" }, JSON.stringify(body));
    });
  const total = (list: Holdings["claimed"]) =>
    summarizeResources(Resources.sum(list.map((a) => a.resources)));
  const usage = (view: Holdings) => ({
    used_resources: total(view.claimed),
    offered_resources: total(view.offered),
  });
  const tasks = (list: Iterable<Task>) =>
    Array.from(list, (task) => ({
      id: task.task_id.value,
      state: task.state,
      slave_id: task.agent_id.value,
    }));
  const framework = (view: FrameworkView) => ({
    id: view.id,
    name: view.info.name,
    state: view.state,
    ...standingOf(view),
    ...usage(view),
    tasks: tasks(view.tasks),
    unreachable_tasks: tasks(view.unreachableTasks),
    completed_tasks: tasks(view.completedTasks),
  });
  const slaves = (snapshot: Snapshot) => ({
    slaves: snapshot.agents().registered.map((view) => ({
      id: view.id,
      pid: view.pid,
      hostname: view.profile.info.hostname,
      active: view.active,
      resources: summarizeResources(view.total),
      ...usage(view),
    })),
  });
  app.all("/health", (exchange) => respond(exchange, 200));
  json("/version", () => ({ version: MESOS_VERSION }));
  json("/slaves", slaves);
  json("/state", (snapshot) => {
    const { current, completed } = snapshot.frameworks();
    return {
      version: MESOS_VERSION,
      ...slaves(snapshot),
      frameworks: current.map(framework),
      completed_frameworks: completed.map(framework),
    };
  });
  json("/holdfast/removals", ({ state }) => ({
    removals: [...state.frameworks.values()].flatMap(({ id, info, state, tenancies }) =>
      state.name !== "REMOVING"
        ? []
        : {
            framework_id: id,
            name: info.name,
            reason: state.cause.reason,
            began_at: state.cause.began_ms / 1000,
            agents: Array.from(tenancies.values(), ({ agent, tasks }) => ({
              agent_id: agent.id,
              hostname: agent.profile.info.hostname,
              state: agent.state.name,
              confirmation: agent.profile.acknowledgesShutdown ? "acknowledgement" : "asking",
              tasks: Array.from(tasks.values(), ({ id, state }) => ({ id, state })),
            })),
          },
    ),
  }));
  app.all("/api/v1", async (exchange) => {
    const { type, teardown, mark_agent_gone } = await readCall(exchange, Call);
    const mediaType = acceptedMediaType(exchange);
    const answer = (response: Response) =>
      respond(exchange, 200, { "Content-Type": mediaType }, encodeAs(mediaType, Response, response));
    if (type === "GET_HEALTH") return answer({ type, get_health: { healthy: true } });
    if (type === "GET_VERSION")
      return answer({ type, get_version: { version_info: { version: MESOS_VERSION } } });
    if (type === "GET_MASTER")
      return answer({
        type,
        get_master: { master_info: info, start_time: startedMs / 1000, elected_time: startedMs / 1000 },
      });
    if (type === "TEARDOWN" && teardown)
      return respondWithOutcome(
        exchange,
        await loop.submit({
          type: "operator",
          command: { type: "teardown", frameworkId: frameworkIdOf(teardown.framework_id) },
        }),
      );
    if (type === "MARK_AGENT_GONE" && mark_agent_gone)
      return respondWithOutcome(
        exchange,
        await loop.submit({
          type: "operator",
          command: { type: "markAgentGone", agentId: agentIdOf(mark_agent_gone.agent_id) },
        }),
      );
    throw new HttpError(501, `${type} is not supported yet.`);
  });
}
