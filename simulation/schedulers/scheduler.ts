import type { Outcome } from "../../src/cluster/inputs.js";
import type { FrameworkInfo, Offer, OperationStatus, TaskStatus } from "../../src/wire/generated/mesos.js";
import type { Call, Event } from "../../src/wire/generated/scheduler.js";
import { isLive } from "../agents/updates.js";
import { Connection } from "../connection.js";
import { describe } from "../describe.js";
import type { ModelMaster } from "../master/master.js";
import type { Stage } from "../stage.js";
import { type Belief, Planner } from "./planner.js";

const ROLE_SETS = [["web"], ["db"], ["web", "db"], ["web/batch"], ["*"]] as const;

/** One subscription: its event stream, and the connection that carries the calls made under it. */
export interface Session {
  readonly streamId: string;
  readonly scheduler: ModelScheduler;
  readonly events: Connection;
  readonly calls: Connection;
}

/** An HTTP scheduler, with habits that are drawn at random. */
export class ModelScheduler {
  readonly beliefs = new Map<string, Belief>();
  frameworkId: string | undefined;
  /** It has torn its framework down, vanished, or been told that its framework is removed. */
  isGone = false;
  isSubscribed = false;
  private readonly info: FrameworkInfo;
  private readonly planner: Planner;
  private readonly longestAcknowledgementMs: number;
  private session: Session | undefined;
  private subscriptions = 0;
  private isHoarding = false;

  /** @param sessions The streams that the master has open, by id. */
  constructor(
    private readonly stage: Stage,
    private readonly master: ModelMaster,
    private readonly sessions: Map<string, Session>,
    readonly name: string,
  ) {
    const { random } = stage;
    const types = ["MULTI_ROLE", "RESERVATION_REFINEMENT", "PARTITION_AWARE"] as const;
    this.info = {
      name,
      user: "nobody",
      roles: random.pick(ROLE_SETS),
      checkpoint: random.percent(65),
      failover_timeout: random.pick([0, 4, 20, 20]),
      capabilities: types.slice(0, random.percent(50) ? 3 : 2).map((type) => ({ type })),
    };
    this.longestAcknowledgementMs = random.pick([5, 5, 300, 5000]);
    this.planner = new Planner(stage, this.beliefs);
  }

  get roles(): readonly string[] {
    return this.info.roles ?? [];
  }

  /** With a session still open, this is a failover to a second scheduler. */
  subscribe(): void {
    if (this.isGone) return;
    const { stage, master } = this;
    const streamId = `${this.name}-${++this.subscriptions}`;
    const session = {
      streamId,
      scheduler: this,
      events: new Connection(stage),
      calls: new Connection(stage),
    };
    this.session = session;
    this.isSubscribed = false;
    const framework_id = this.frameworkId === undefined ? undefined : { value: this.frameworkId };
    const subscribe = { framework_info: { ...this.info, id: framework_id } };
    session.calls.send(() => {
      if (!master.isUp) {
        this.streamEnded(session);
        return;
      }
      this.sessions.set(streamId, session);
      const call: Call = { type: "SUBSCRIBE", framework_id, subscribe };
      master.post({ type: "schedulerCall", from: { kind: "http", streamId }, call });
    });
  }

  disconnect(): void {
    const { session } = this;
    if (!session) return;
    session.events.cut();
    this.streamEnded(session);
    session.calls.send(() => {
      if (this.sessions.delete(session.streamId))
        this.master.post({ type: "streamClosed", streamId: session.streamId });
    });
  }

  vanish(): void {
    this.isGone = true;
    this.disconnect();
  }

  tearDown(onAccepted: (frameworkId: string) => void): void {
    const { frameworkId } = this;
    if (!this.isSubscribed || frameworkId === undefined) return;
    this.call({ type: "TEARDOWN" }, ({ status }) => status === "accepted" && onAccepted(frameworkId));
    this.vanish();
  }

  streamEnded(session: Session): void {
    if (this.session !== session) return;
    this.session = undefined;
    this.isSubscribed = false;
    this.stage.after(this.stage.random.delay(500, 6000), () => {
      if (!this.session) this.subscribe();
    });
  }

  call(call: Call, reply?: (outcome: Outcome) => void): void {
    const { session, frameworkId } = this;
    if (!session || !this.isSubscribed || frameworkId === undefined) return;
    const from = { kind: "http", streamId: session.streamId } as const;
    const input = {
      type: "schedulerCall",
      from,
      call: { ...call, framework_id: { value: frameworkId } },
    } as const;
    session.calls.send(() => this.master.post(input, reply));
  }

  kill({ taskId, agentId }: Belief): void {
    const agent_id = this.stage.random.percent(70) ? { value: agentId } : undefined;
    this.call({ type: "KILL", kill: { task_id: { value: taskId }, agent_id } });
  }

  /** Asks for offers in these of its roles, and from now on answers none. */
  hoard(isWanted: (role: string) => boolean): void {
    this.isHoarding = true;
    const roles = this.roles.filter(isWanted);
    if (roles.length > 0) this.call({ type: "REVIVE", revive: { roles } });
  }

  /** Asks about every task that it takes to be alive, and then for all that the master knows. */
  reconcile(): void {
    const tasks = Array.from(this.beliefs.values(), ({ taskId, agentId }) => ({
      task_id: { value: taskId },
      agent_id: { value: agentId },
    }));
    if (tasks.length > 0) this.call({ type: "RECONCILE", reconcile: { tasks } });
    this.call({ type: "RECONCILE", reconcile: {} });
  }

  receive(session: Session, event: Event): void {
    if (this.session !== session) return;
    this.stage.note?.(this.name, `<- ${describe(event)}`);
    if (event.subscribed) {
      this.frameworkId = event.subscribed.framework_id.value;
      this.isSubscribed = true;
      if (this.stage.random.percent(40)) this.reconcile();
    } else if (event.error?.message === "Framework has been removed") this.isGone = true;
    else if (event.update) this.takeUpdate(event.update.status);
    else if (event.update_operation_status) this.takeFeedback(event.update_operation_status.status);
    for (const offer of event.offers?.offers ?? [])
      this.stage.after(this.stage.random.delay(100, 2000), () => this.answer(offer));
  }

  private answer(offer: Offer): void {
    const { random, isHealed } = this.stage;
    if (!this.isSubscribed || this.isHoarding) return;
    if (isHealed) this.call({ type: "SUPPRESS" });
    const { operations, launched } = isHealed ? { operations: [], launched: [] } : this.planner.plan(offer);
    const filters = { refuse_seconds: random.pick([0, 2, 5, 3600]) };
    const offer_ids = [offer.id];
    if (operations.length === 0) this.call({ type: "DECLINE", decline: { offer_ids, filters } });
    else this.call({ type: "ACCEPT", accept: { offer_ids, operations, filters } });
    for (const belief of launched) {
      this.beliefs.set(keyOf(belief), belief);
      if (random.percent(15)) this.stage.after(random.delay(20, 500), () => this.kill(belief));
    }
  }

  private takeUpdate({ task_id, agent_id, state, uuid }: TaskStatus): void {
    if (!agent_id) return;
    const belief = { taskId: task_id.value, agentId: agent_id.value };
    if (isLive(state)) this.beliefs.set(keyOf(belief), belief);
    else this.beliefs.delete(keyOf(belief));
    if (uuid) this.acknowledge({ type: "ACKNOWLEDGE", acknowledge: { agent_id, task_id, uuid } });
  }

  private takeFeedback({ operation_id, agent_id, resource_provider_id, uuid }: OperationStatus): void {
    if (!operation_id || !uuid) return;
    this.stage.reach.count("operation feedback acknowledged");
    const acknowledge_operation_status = { operation_id, agent_id, resource_provider_id, uuid: uuid.value };
    this.acknowledge({ type: "ACKNOWLEDGE_OPERATION_STATUS", acknowledge_operation_status });
  }

  private acknowledge(call: Call): void {
    this.stage.after(this.stage.random.between(0, this.longestAcknowledgementMs), () => this.call(call));
  }
}

const keyOf = ({ agentId, taskId }: Belief): string => `${agentId}/${taskId}`;
