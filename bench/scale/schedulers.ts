import type { Effect } from "../../dist/cluster/effects.js";
import { amended } from "../../dist/resources/amended.js";
import type { FrameworkID, Offer, TaskState, TaskStatus } from "../../dist/wire/generated/mesos.js";
import type { Call } from "../../dist/wire/generated/scheduler.js";
import type { Peer, Rig } from "./rig.js";
import { TASK_CPUS, TASK_MEM, taskInfo } from "./tasks.js";

/** About what ten schedulers with 32 calls in flight each bring to one turn. */
const ACCEPTS_PER_TURN = 16;

export interface Scheduler {
  readonly streamId: string;
  readonly role: string;
  readonly checkpoint: boolean;
  id: FrameworkID | undefined;
}

/** Scripted schedulers, which fill every offer with tasks and acknowledge every update. */
export class Schedulers implements Peer {
  /** How many more tasks they launch between them. */
  wanted = Number.POSITIVE_INFINITY;
  private readonly heard = new Map<TaskState, number>();
  private readonly all = new Map<string, Scheduler>();
  private readonly offers: [Scheduler, Offer][] = [];
  private serials = 0;

  constructor(private readonly rig: Rig) {
    rig.peers.push(this);
  }

  /** Every other one does not checkpoint, so it hears of its tasks as soon as their agent's link breaks. */
  add(role: string): Scheduler {
    const { size } = this.all;
    const scheduler = { streamId: `stream-${size}`, role, checkpoint: size % 2 === 0, id: undefined };
    this.all.set(scheduler.streamId, scheduler);
    this.subscribe(scheduler);
    return scheduler;
  }

  /** After a restart of the master. They want no more offers. */
  resubscribe(): void {
    for (const scheduler of this.all.values()) this.subscribe(scheduler, [scheduler.role]);
  }

  call({ streamId, id }: Scheduler, call: Call): void {
    this.rig.postCall(streamId, amended(call, { framework_id: id }));
  }

  get offersHeld(): number {
    return this.offers.length;
  }

  /** For an hour. */
  declineAll(): void {
    for (const [scheduler, { id }] of this.offers.splice(0))
      this.call(scheduler, {
        type: "DECLINE",
        decline: { offer_ids: [id], filters: { refuse_seconds: 3600 } },
      });
  }

  forgetOffers(): void {
    this.offers.length = 0;
  }

  timesHeard(state: TaskState): number {
    return this.heard.get(state) ?? 0;
  }

  proceed(): boolean {
    const offers = this.wanted > 0 ? this.offers.splice(0, ACCEPTS_PER_TURN) : [];
    for (const [scheduler, offer] of offers) this.accept(scheduler, offer);
    return offers.length > 0;
  }

  receive(effect: Effect): void {
    if (effect.type !== "event" || effect.to.kind !== "http") return;
    const scheduler = this.all.get(effect.to.streamId);
    if (!scheduler) return;
    const { subscribed, offers, update } = effect.event;
    if (subscribed) scheduler.id = subscribed.framework_id;
    for (const offer of offers?.offers ?? []) this.offers.push([scheduler, offer]);
    if (update) this.acknowledge(scheduler, update.status);
  }

  private subscribe(scheduler: Scheduler, suppressed_roles?: string[]): void {
    const { id, streamId: name, role, checkpoint } = scheduler;
    const capabilities = [{ type: "MULTI_ROLE" }, { type: "PARTITION_AWARE" }] as const;
    const framework_info = { id, name, user: "nobody", roles: [role], checkpoint, capabilities };
    this.call(scheduler, { type: "SUBSCRIBE", subscribe: { framework_info, suppressed_roles } });
  }

  private accept(scheduler: Scheduler, { id, agent_id, resources = [] }: Offer): void {
    const offered = (name: string) => resources.find((each) => each.name === name)?.scalar?.value ?? 0;
    const length = Math.floor(Math.min(offered("cpus") / TASK_CPUS, offered("mem") / TASK_MEM, this.wanted));
    this.wanted -= length;
    const task_infos = Array.from({ length }, () => taskInfo(this.serials++, agent_id, scheduler.role));
    const operations = [{ type: "LAUNCH", launch: { task_infos } }] as const;
    this.call(scheduler, { type: "ACCEPT", accept: { offer_ids: [id], operations } });
  }

  private acknowledge(scheduler: Scheduler, { state, agent_id, task_id, uuid }: TaskStatus): void {
    this.heard.set(state, this.timesHeard(state) + 1);
    if (agent_id && uuid)
      this.call(scheduler, { type: "ACKNOWLEDGE", acknowledge: { agent_id, task_id, uuid } });
  }
}
