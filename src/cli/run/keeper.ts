/**
 * The process that is a run's scheduler. It is in a session of its own, so it answers offers and updates while the
 * command that started it is suspended, and after that has detached.
 */
import { Alarm } from "../../agent/time.js";
import { tell } from "../command.js";
import { onStopRequest } from "../signals.js";
import {
  type Ending,
  ending,
  endingOfError,
  interruptedBy,
  type Launch,
  type Result,
  TIMED_OUT,
} from "./result.js";
import { Session } from "./session.js";
import { failoverTimeoutMsOf, subscribe } from "./subscription.js";
import type { Job } from "./task.js";

export type Order =
  | { readonly type: "run"; readonly job: Job }
  | { readonly type: "kill" | "abandon"; readonly signal: NodeJS.Signals };

export type News =
  | { readonly type: "launched"; readonly launch: Launch }
  | { readonly type: "result"; readonly result: Result };

/** The command may have left, and then nobody needs to know. */
const report = (news: News) => new Promise((resolve) => process.send?.(news, undefined, undefined, resolve));

export async function keep(): Promise<number> {
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  await report({ type: "result", result: await new Promise<Result>((end, fail) => new Keeper(end, fail)) });
  return 0;
}

class Keeper {
  readonly #deadline = new Alarm();
  readonly #absence = new Alarm();
  #session: Session | undefined;
  #isDetached = false;

  constructor(
    private readonly end: (result: Result) => void,
    fail: (error: unknown) => void,
  ) {
    process.on("message", (order: Order) => {
      if (order.type !== "run") return this.#stop(order.type, interruptedBy(order.signal));
      this.#run(order.job)
        .catch((error: unknown) => endingOfError(error, order.job))
        .then(end, fail);
    });
    const onOrphaned = () => this.#isDetached || this.#stop("abandon", interruptedBy("SIGHUP"));
    if (process.connected) process.on("disconnect", onOrphaned);
    else onOrphaned();
    // The end of this machine, or of a job in CI, must not be the end of a detached task.
    onStopRequest((signal) =>
      this.#isDetached ? end(interruptedBy(signal)) : this.#stop("kill", interruptedBy(signal)),
    );
  }

  async #run(job: Job): Promise<Result> {
    if (job.deadlineMs !== undefined) this.#deadline.set(job.deadlineMs, () => this.#stop("kill", TIMED_OUT));
    const subscription = await subscribe(job, (error) => {
      tell(`${error.message}. Trying again.`);
      // Nobody is there to interrupt a detached run whose master is gone for good.
      if (this.#isDetached)
        this.#absence.set(Date.now() + failoverTimeoutMsOf(job), () => this.end(ending("no_master")));
    });
    this.#session = new Session(subscription, job, {
      onSubscribed: () => this.#absence.clear(),
      onLaunched: (launch) => void report({ type: "launched", launch }),
      onRunning: () => {
        if (!job.detach || this.#isDetached) return;
        this.#isDetached = true;
        void report({ type: "result", result: { ...ending("detached"), state: "TASK_RUNNING" } });
      },
      onEnded: () => this.#deadline.clear(),
    });
    return this.#session.run();
  }

  #stop(how: "kill" | "abandon", motive: Ending): void {
    if (this.#session) void this.#session[how](motive);
    else this.end(motive);
  }
}
