import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Alarm } from "../../agent/time.js";
import { MasterError } from "../../client/errors.js";
import { mayPass } from "../../client/retry.js";
import type { Scheduler } from "../../client/scheduler.js";
import { describeError } from "../../system/errors.js";
import type { Offer, TaskStatus } from "../../wire/generated/mesos.js";
import { tell } from "../command.js";
import { TaskOutput } from "./output.js";
import { isInPlace, takeFrom } from "./placement.js";
import { type Ending, ending, endingOfTask, type Launch, type Result } from "./result.js";
import { Sandbox } from "./sandbox.js";
import type { Subscription } from "./subscription.js";
import { hasEnded, type Job, taskFor } from "./task.js";
import { explainWait } from "./waiting.js";

/** If the master does not hear the teardown, the failover timeout removes the framework instead. */
const TEARDOWN_TIMEOUT_MS = 5000;

/** On top of `--grace_period`. After SIGTERM or a hang-up, nobody is there to press Ctrl-C again. */
const KILL_TIMEOUT_MS = 30_000;

export interface Observer {
  onSubscribed(): void;
  onLaunched(launch: Launch): void;
  onRunning(): void;
  /** Its output may still be on its way. */
  onEnded(): void;
}

/** Takes one task from its first offer to its end. */
export class Session {
  readonly #taskId = `run-${randomUUID()}`;
  readonly #scheduler: Scheduler;
  readonly #waiting = new AbortController();
  readonly #abandoned = new EventEmitter();
  #output: TaskOutput | undefined;
  #isLaunched = false;
  /** Why the task is being stopped. */
  #motive: Ending | undefined;

  constructor(
    private readonly subscription: Subscription,
    private readonly job: Job,
    private readonly observer: Observer,
  ) {
    this.#scheduler = subscription.scheduler;
  }

  /** Resolves once the task has ended and its output is copied, or it is abandoned. Removes the framework. */
  async run(): Promise<Result> {
    void explainWait(this.job, this.#scheduler.frameworkId.value, this.#waiting.signal);
    try {
      return await Promise.race([
        this.#followEvents(),
        once(this.#abandoned, "abandon").then(([motive]): Ending => motive),
      ]);
    } finally {
      this.#waiting.abort();
      await Promise.race([this.#scheduler.teardown().catch(() => {}), sleep(TEARDOWN_TIMEOUT_MS)]);
    }
  }

  /** Makes `run` end without waiting for the task. */
  abandon(motive: Ending): void {
    this.#motive ??= motive;
    this.#abandoned.emit("abandon", this.#motive);
  }

  /** Stops the task, or the wait for an offer. */
  async kill(motive: Ending): Promise<void> {
    if (!this.#isLaunched) return this.abandon(motive);
    this.#motive ??= motive;
    const giveUp = (cause: string) => {
      tell(`Leaving the task for the master to stop: ${cause}`);
      this.abandon(motive);
    };
    new Alarm().set(Date.now() + (this.job.graceMs ?? 0) + KILL_TIMEOUT_MS, () =>
      giveUp("it has not ended yet"),
    );
    await this.#scheduler.kill(this.#taskId).catch((error: unknown) => giveUp(describeError(error)));
  }

  async #followEvents(): Promise<Result> {
    try {
      for await (const event of this.#scheduler) {
        if (event.type === "ERROR")
          return ending("lost", `The master dropped this run: ${event.error.message}`);
        if (event.type === "SUBSCRIBED") {
          this.observer.onSubscribed();
          await this.#catchUp();
        }
        if (event.type === "OFFERS") for (const offer of event.offers.offers ?? []) await this.#answer(offer);
        if (event.type !== "UPDATE") continue;
        if (hasEnded(event.update.status)) return await this.#finish(event.update.status);
        if (event.update.status.state === "TASK_RUNNING" && !this.#motive) this.observer.onRunning();
      }
    } catch (error) {
      // A refusal would tell a script that nothing ran.
      if (!this.#isLaunched || !(error instanceof MasterError)) throw error;
      return ending("lost", error.message);
    }
    return ending("lost", "The subscription ended before the task did.");
  }

  async #finish(last: TaskStatus): Promise<Result> {
    this.observer.onEnded();
    const own = endingOfTask(last);
    const output_complete = await this.#output?.finish({ isAgentLost: own.outcome === "lost" });
    await this.#scheduler.acknowledge(last).catch(leaveToCatchUp);
    // A task that ended before the kill reached it keeps its own result.
    const end = own.outcome === "killed" ? (this.#motive ?? own) : own;
    return { ...end, state: last.state, reason: last.reason, output_complete };
  }

  async #answer(offer: Offer): Promise<void> {
    const isWanted = !this.#isLaunched && !this.#motive && isInPlace(offer, this.subscription.place);
    const claim = isWanted ? takeFrom(offer, this.job) : undefined;
    if (claim === undefined) return this.#scheduler.decline(offer).catch(leaveToCatchUp);

    const { resources, ports } = claim;
    const { agent_id, hostname: host } = offer;
    const task = { ...taskFor(this.job, ports), task_id: { value: this.#taskId }, agent_id, resources };
    this.#waiting.abort();
    this.#isLaunched = true;
    const framework_id = this.#scheduler.frameworkId.value;
    this.observer.onLaunched({ task_id: this.#taskId, framework_id, agent_id: agent_id.value, host, ports });
    await this.#scheduler.launch(offer, [task]).catch((error: unknown) => {
      // The launch may have arrived, and catching up will tell.
      if (mayPass(error)) return;
      this.#isLaunched = false;
      throw error;
    });
    if (!this.job.detach) this.#output = new TaskOutput(new Sandbox(this.#scheduler, offer, this.#taskId));
    await this.#catchUp();
  }

  /** Repeats whatever a master that was away, or a call that overtook the launch, may have missed. */
  async #catchUp(): Promise<void> {
    if (!this.#isLaunched) return this.subscription.constrain().catch(leaveToCatchUp);
    const tasks = [{ task_id: { value: this.#taskId } }];
    await this.#scheduler.call({ type: "SUPPRESS" }).catch(leaveToCatchUp);
    await this.#scheduler.call({ type: "RECONCILE", reconcile: { tasks } }).catch(leaveToCatchUp);
    if (this.#motive) await this.kill(this.#motive);
  }
}

/** A call fails when the master is lost, and the next SUBSCRIBED makes up for it. */
function leaveToCatchUp(error: unknown): void {
  if (!(error instanceof MasterError)) throw error;
}
