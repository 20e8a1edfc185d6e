import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { MasterError } from "../../client/errors.js";
import type { Scheduler } from "../../client/scheduler.js";
import { describeError, FatalError } from "../../system/errors.js";
import type { Offer, TaskInfo, TaskStatus } from "../../wire/generated/mesos.js";
import { tell } from "../command.js";
import type { RunConfig } from "./flags.js";
import { TaskOutput } from "./output.js";
import { Sandbox } from "./sandbox.js";
import { hasEnded, takeFrom, wantedBy } from "./task.js";
import { explainWait } from "./waiting.js";

/** If the master does not hear the teardown, the failover timeout removes the framework instead. */
const TEARDOWN_TIMEOUT_MS = 5000;

/** Well past a kill's grace period. After SIGTERM or a hang-up, nobody is there to press Ctrl-C again. */
const KILL_TIMEOUT_MS = 30_000;

/** Takes one task from its first offer to its end. */
export class Session {
  readonly #taskId = `run-${randomUUID()}`;
  readonly #waiting = new AbortController();
  readonly #abandoned = new EventEmitter();
  #output: TaskOutput | undefined;
  #isKillWanted = false;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly config: RunConfig,
    private readonly task: Pick<TaskInfo, "name" | "command">,
  ) {}

  get #isLaunched(): boolean {
    return this.#output !== undefined;
  }

  /** Gives the task's last status once its output is copied, or nothing if abandoned. Removes the framework. */
  async run(): Promise<TaskStatus | undefined> {
    void explainWait(this.config, this.scheduler.frameworkId.value, this.#waiting.signal);
    try {
      return await Promise.race([
        this.#followEvents(),
        once(this.#abandoned, "abandon").then(() => undefined),
      ]);
    } finally {
      this.#waiting.abort();
      await Promise.race([this.scheduler.teardown().catch(() => {}), sleep(TEARDOWN_TIMEOUT_MS)]);
    }
  }

  /** Makes `run` end without waiting for the task. */
  abandon(): void {
    this.#abandoned.emit("abandon");
  }

  async #followEvents(): Promise<TaskStatus | undefined> {
    for await (const event of this.scheduler) {
      if (event.type === "ERROR") throw new FatalError(`The master dropped this run: ${event.error.message}`);
      if (event.type === "SUBSCRIBED") await this.#catchUp();
      if (event.type === "OFFERS") for (const offer of event.offers.offers ?? []) await this.#answer(offer);
      if (event.type === "UPDATE" && hasEnded(event.update.status)) {
        await this.#output?.finish();
        await this.scheduler.acknowledge(event.update.status).catch(leaveToCatchUp);
        return event.update.status;
      }
    }
    return undefined;
  }

  /** Stops the task, or the wait for an offer. */
  async kill(): Promise<void> {
    this.#isKillWanted = true;
    if (!this.#isLaunched) return this.abandon();
    setTimeout(() => this.#giveUp("it has not ended yet"), KILL_TIMEOUT_MS).unref();
    await this.scheduler.kill(this.#taskId).catch((error: unknown) => this.#giveUp(describeError(error)));
  }

  #giveUp(cause: string): void {
    tell(`Leaving the task for the master to stop: ${cause}`);
    this.abandon();
  }

  async #answer(offer: Offer): Promise<void> {
    const resources =
      this.#isLaunched || this.#isKillWanted ? undefined : takeFrom(offer, wantedBy(this.config));
    if (resources === undefined) return this.scheduler.decline(offer).catch(leaveToCatchUp);

    this.#waiting.abort();
    this.#output = new TaskOutput(new Sandbox(this.scheduler, offer, this.#taskId));
    const task = { ...this.task, task_id: { value: this.#taskId }, agent_id: offer.agent_id, resources };
    await this.scheduler.launch(offer, [task]).catch((error: unknown) => {
      // Without a status the launch may have arrived, and catching up will tell.
      if (!(error instanceof MasterError) || error.status !== undefined) throw error;
    });
    await this.#catchUp();
  }

  /** Repeats whatever a master that was away, or a call that overtook the launch, may have missed. */
  async #catchUp(): Promise<void> {
    if (!this.#isLaunched) return;
    const tasks = [{ task_id: { value: this.#taskId } }];
    await this.scheduler.call({ type: "SUPPRESS" }).catch(leaveToCatchUp);
    await this.scheduler.call({ type: "RECONCILE", reconcile: { tasks } }).catch(leaveToCatchUp);
    if (this.#isKillWanted) await this.kill();
  }
}

/** A call fails when the master is lost, and the next SUBSCRIBED makes up for it. */
function leaveToCatchUp(error: unknown): void {
  if (!(error instanceof MasterError)) throw error;
}
