import { Resources } from "../../resources/resources.js";
import { scalar } from "../../resources/testing/builders.js";
import type {
  ExecutorInfo,
  FrameworkInfo,
  Offer,
  Offer_Operation,
  TaskInfo,
  TaskStatus,
} from "../../wire/generated/mesos.js";
import type { Call, Event } from "../../wire/generated/scheduler.js";
import type { Effect } from "../effects.js";
import type { FrameworkId } from "../ids.js";
import type { Caller, Input, Outcome, SchedulerLink } from "../inputs.js";
import { Transcript } from "./transcript.js";
import type { Peer, World } from "./world.js";

export interface SchedulerOptions {
  /** Unless false, it is PARTITION_AWARE. */
  readonly partitionAware?: boolean;
  /** Makes it a v0 driver. */
  readonly pid?: string;
  readonly info?: Partial<FrameworkInfo>;
}

export interface TaskOptions {
  readonly cpus?: number;
  /** The id of a custom executor, which takes one more cpu. */
  readonly executor?: string;
}

interface Named {
  readonly id: string;
}

export function executorInfo(id: string): ExecutorInfo {
  return { executor_id: { value: id }, command: { value: "serve" }, resources: [scalar("cpus", 1)] };
}

export function taskInfo(agent: Named, id: string, { cpus = 1, executor }: TaskOptions = {}): TaskInfo {
  return {
    name: id,
    task_id: { value: id },
    agent_id: { value: agent.id },
    resources: [scalar("cpus", cpus)],
    ...(executor ? { executor: executorInfo(executor) } : { command: { value: "work" } }),
  };
}

/** A scheduler that keeps its offers and acknowledges its updates, and otherwise does only what a test says. */
export class PuppetScheduler extends Transcript implements Peer {
  id: FrameworkId;
  info: FrameworkInfo;
  link: SchedulerLink;
  acknowledges = true;
  offers: Offer[] = [];
  readonly statuses: TaskStatus[] = [];

  constructor(
    private readonly world: World,
    { partitionAware = true, pid, info }: SchedulerOptions = {},
  ) {
    super(world);
    const capabilities = partitionAware ? [{ type: "PARTITION_AWARE" } as const] : [];
    this.info = {
      name: "app",
      user: "me",
      checkpoint: true,
      failover_timeout: 86_400,
      capabilities,
      ...info,
    };
    this.id = (info?.id?.value ?? "") as FrameworkId;
    this.link = pid ? { kind: "driver", pid } : { kind: "http", streamId: "" };
    world.peers.push(this);
  }

  /** As the master has it. */
  get state(): string | undefined {
    const { frameworks, tombstones } = this.world.state;
    return frameworks.get(this.id)?.state.name ?? (tombstones.has(this.id) ? "REMOVED" : undefined);
  }

  get offeredCpus(): number {
    return (
      Resources.fromWire(this.offers.flatMap(({ resources = [] }) => resources)).quantityOf("cpus") / 1000
    );
  }

  subscribe({
    force = false,
    suppressed_roles,
  }: {
    force?: boolean;
    suppressed_roles?: string[];
  } = {}): this {
    if (this.link.kind === "http") this.link = { kind: "http", streamId: `stream-${this.world.serial()}` };
    const id = this.id ? { value: this.id } : undefined;
    const from: Caller = this.link.kind === "driver" ? { ...this.link, force } : this.link;
    const subscribe = { framework_info: { ...this.info, id }, suppressed_roles };
    this.offers = [];
    this.world.send({
      type: "schedulerCall",
      from,
      call: { type: "SUBSCRIBE", framework_id: id, subscribe },
    });
    return this;
  }

  disconnect(): void {
    if (this.link.kind === "http") this.world.send({ type: "streamClosed", streamId: this.link.streamId });
    else this.world.send({ type: "linkBroken", address: this.link.pid.replace(/.*@/, "") });
  }

  call(call: Call): Outcome {
    return this.world.send(this.inputOf(call));
  }

  teardown(): void {
    this.call({ type: "TEARDOWN" });
  }

  /** Uses every offer that it has of the agent. */
  accept(agent: Named, ...operations: Offer_Operation[]): void {
    const offer_ids = this.offers.filter(({ agent_id }) => agent_id.value === agent.id).map(({ id }) => id);
    this.offers = this.offers.filter(({ id }) => !offer_ids.includes(id));
    this.call({ type: "ACCEPT", accept: { offer_ids, operations, filters: { refuse_seconds: 0 } } });
  }

  launch(agent: Named, ids: string | readonly string[], options?: TaskOptions): void {
    const task_infos = [ids].flat().map((id) => taskInfo(agent, id, options));
    this.accept(agent, { type: "LAUNCH", launch: { task_infos } });
  }

  launchGroup(agent: Named, ids: readonly string[]): void {
    const resources = [scalar("cpus", 0.1), scalar("mem", 32), scalar("disk", 32)];
    const names = { executor_id: { value: "pod" }, framework_id: { value: this.id } };
    const executor = { type: "DEFAULT", ...names, resources } as const;
    const task_group = { tasks: ids.map((id) => taskInfo(agent, id)) };
    this.accept(agent, { type: "LAUNCH_GROUP", launch_group: { executor, task_group } });
  }

  decline(refuseSeconds?: number): void {
    const offer_ids = this.offers.splice(0).map(({ id }) => id);
    this.call({ type: "DECLINE", decline: { offer_ids, filters: { refuse_seconds: refuseSeconds } } });
  }

  /** Leaves all offers to others from now on. */
  stepAside(): void {
    this.call({ type: "SUPPRESS" });
    this.decline(0);
  }

  kill(id: string, { agent, graceSeconds }: { agent?: Named; graceSeconds?: number } = {}): void {
    const kill_policy = graceSeconds ? { grace_period: { nanoseconds: graceSeconds * 1e9 } } : undefined;
    const agent_id = agent && { value: agent.id };
    this.call({ type: "KILL", kill: { task_id: { value: id }, agent_id, kill_policy } });
  }

  messageExecutor(agent: Named, id: string): void {
    const message = { agent_id: { value: agent.id }, executor_id: { value: id }, data: Uint8Array.of(1) };
    this.call({ type: "MESSAGE", message });
  }

  shutdownExecutor(agent: Named, id: string): void {
    this.call({ type: "SHUTDOWN", shutdown: { agent_id: { value: agent.id }, executor_id: { value: id } } });
  }

  acknowledgeLast(): void {
    const status = this.statuses.findLast(({ uuid }) => uuid);
    const input = status && this.acknowledgementOf(status);
    if (!input) throw new Error("There is no update to acknowledge");
    this.world.send(input);
  }

  /** The states that the master answers with. With no id, the reconciliation is implicit. */
  reconcile(id?: string, agent?: Named): string[] {
    const before = this.statuses.length;
    const tasks = id ? [{ task_id: { value: id }, agent_id: agent && { value: agent.id } }] : [];
    this.call({ type: "RECONCILE", reconcile: { tasks } });
    this.heard();
    return this.statuses.slice(before).map(({ state }) => state);
  }

  receive(effect: Effect): void {
    const address = addressOf(this.link);
    if (effect.type === "closeStream" && effect.streamId === address) this.note("stream closed");
    if (effect.type !== "event" || addressOf(effect.to) !== address) return;
    const { subscribed, offers, rescind, update } = effect.event;
    if (subscribed) this.id = subscribed.framework_id.value as FrameworkId;
    if (offers) this.offers.push(...(offers.offers ?? []));
    else if (rescind) this.offers = this.offers.filter(({ id }) => id.value !== rescind.offer_id.value);
    else this.note(describe(effect.event));
    if (!update) return;
    this.statuses.push(update.status);
    const acknowledgement = this.acknowledges && this.acknowledgementOf(update.status);
    if (acknowledgement) this.world.reply(acknowledgement);
  }

  private acknowledgementOf({ agent_id, task_id, uuid }: TaskStatus): Input | undefined {
    return (
      uuid && agent_id && this.inputOf({ type: "ACKNOWLEDGE", acknowledge: { agent_id, task_id, uuid } })
    );
  }

  private inputOf(call: Call): Input {
    return { type: "schedulerCall", from: this.link, call: { framework_id: { value: this.id }, ...call } };
  }
}

function addressOf(link: SchedulerLink): string {
  return link.kind === "http" ? link.streamId : link.pid;
}

function describe({ type, update, failure, error, update_operation_status: operation }: Event): string {
  if (update)
    return [update.status.task_id.value, update.status.state, update.status.reason].join(" ").trim();
  if (failure) return `FAILURE of ${failure.executor_id?.value ?? "the agent"}`;
  if (operation) return `${operation.status.operation_id?.value} ${operation.status.state}`;
  return error ? `ERROR ${error.message}` : `${type}`;
}
