import type { ToAgent } from "../../src/cluster/agent-protocol.js";
import type { Effect } from "../../src/cluster/effects.js";
import type { AgentId } from "../../src/cluster/ids.js";
import type { Input, OperatorCommand } from "../../src/cluster/inputs.js";
import type { State } from "../../src/cluster/model/state.js";
import type { Call } from "../../src/wire/generated/scheduler.js";
import type { ModelAgent } from "../agents/agent.js";
import { Violation } from "../stage.js";

/**
 * Nothing healthy is stopped. A launch or an order to stop needs a request, or a silence that was waited out, since
 * the registry was last emptied or restored.
 */
export class Grounds {
  private readonly known = new Set<string>();

  forget(): void {
    this.known.clear();
  }

  applied(input: Input, state: State): void {
    const found =
      input.type === "operator"
        ? ofCommand(input.command, state)
        : input.type === "schedulerCall" && ofCall(input.call);
    for (const each of found || []) this.known.add(each);
  }

  /** Before its effects leave, since the master may die in between. */
  turnEnded({ config }: State, effects: readonly Effect[]): void {
    for (const effect of effects) {
      if (effect.type !== "log") continue;
      const { agent, framework, reason } = effect.fields;
      if (/^Agent (is written off|is unreachable|disconnected)/.test(effect.message))
        this.known.add(`lost ${agent}`);
      const mayTimeOut = config.frameworkReregisterTimeoutMs || this.known.has(`subscribed ${framework}`);
      if (reason === "FAILOVER_TIMEOUT" && mayTimeOut) this.known.add(`teardown ${framework}`);
    }
  }

  check(message: ToAgent, agent: ModelAgent): void {
    if (neededFor(message, agent)?.some((each) => this.known.has(each)) === false)
      throw new Violation("order without grounds", `${message.name} to ${agent.name}`);
  }
}

function ofCall({ type, framework_id, kill, shutdown, accept }: Call): string[] {
  const id = framework_id?.value;
  if (kill) return [`kill ${id}/${kill.task_id.value}`];
  if (shutdown) return [`dismiss ${id}/${shutdown.executor_id.value}`];
  // Only a framework that has subscribed is offered anything.
  if (accept) return [`launch ${id}`, `subscribed ${id}`];
  return [`${type === "TEARDOWN" ? "teardown" : "subscribed"} ${id}`];
}

function ofCommand(command: OperatorCommand, { agents }: State): string[] {
  switch (command.type) {
    case "teardown":
      return [`teardown ${command.frameworkId}`];
    case "drainAgent":
    case "markAgentGone":
      return [`empty ${command.agentId}`];
    case "machinesDown":
      return command.machines.map(({ hostname }) => `down ${hostname}`);
    case "decideHeld": {
      const { decision, kind, agentId, frameworkId } = command;
      const hostname = agents.get(agentId as AgentId)?.profile.info.hostname;
      const grounds = {
        teardown: frameworkId,
        down: hostname,
        kill: undefined,
        drain: undefined,
        gone: undefined,
      }[kind];
      return decision === "discard" ? [] : [grounds ? `${kind} ${grounds}` : `empty ${agentId}`];
    }
    default:
      return [];
  }
}

/** Any one of them will do. */
function neededFor({ name, body }: ToAgent, { id, info, work }: ModelAgent): string[] | undefined {
  const forWorkOf = (frameworkId: string, ...more: string[]) =>
    [...work].some((each) => each.frameworkId === frameworkId)
      ? [`teardown ${frameworkId}`, ...more]
      : undefined;
  const onAgent = [`empty ${id}`, `lost ${id}`];
  switch (name) {
    case "runTask":
    case "runTaskGroup":
      return [`launch ${body.framework.id?.value}`];
    case "killTask":
      return forWorkOf(
        body.framework_id.value,
        `kill ${body.framework_id.value}/${body.task_id.value}`,
        ...onAgent,
      );
    case "shutdownExecutor": {
      const { value = "" } = body.framework_id ?? {};
      return forWorkOf(value, `dismiss ${value}/${body.executor_id?.value}`, ...onAgent);
    }
    case "shutdownFramework":
      return forWorkOf(body.framework_id.value);
    case "drain":
    case "shutdown":
      return work.size > 0 ? [`empty ${id}`, `down ${info.hostname}`] : undefined;
    default:
      return undefined;
  }
}
