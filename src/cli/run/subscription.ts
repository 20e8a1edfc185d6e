/** The framework of one run. */
import { userInfo } from "node:os";
import { MasterError } from "../../client/errors.js";
import { Operator } from "../../client/operator.js";
import { Scheduler } from "../../client/scheduler.js";
import type { AgentRow } from "../../reports/shapes.js";
import { fatal } from "../../system/errors.js";
import type { FrameworkInfo } from "../../wire/generated/mesos.js";
import { findAgent } from "../operate/find.js";
import { constraintsFor, wantedBy } from "./placement.js";
import { type Job, limitMsOf, nameOf } from "./task.js";

/** Long enough to ride out a broken connection, and short enough that a `run` that is cut off leaves no task for long. */
const FAILOVER_TIMEOUT_MS = 30_000;

/** How long a detached task with no `--timeout` outlives its keeper. Without an end, its framework would stay for ever. */
const DETACHED_FAILOVER_TIMEOUT_MS = 7 * 86_400_000;

export interface Subscription {
  readonly scheduler: Scheduler;
  /** With the agent's id, if the master could tell it. */
  readonly place: Pick<Job, "agent" | "attributes">;
  /** Asks for offers of that place only. Each new subscription forgets that. */
  constrain(): Promise<void>;
}

export function failoverTimeoutMsOf(job: Job): number {
  return job.detach ? (limitMsOf(job) ?? DETACHED_FAILOVER_TIMEOUT_MS) : FAILOVER_TIMEOUT_MS;
}

export async function subscribe(
  job: Job,
  onDisconnected: (error: MasterError) => void,
): Promise<Subscription> {
  const { master, role, credential } = job;
  const agent = await lookUpAgent(job);
  const framework: FrameworkInfo = {
    name: `holdfast run: ${nameOf(job)}`,
    user: job.user ?? ownUser(),
    role,
    checkpoint: true,
    failover_timeout: failoverTimeoutMsOf(job) / 1000,
    // An agent with GPUs is kept for work that needs them, or that names it.
    capabilities: job.gpus || job.agent ? [{ type: "GPU_RESOURCES" }] : [],
    offer_filters: new Map([
      [role, { min_allocatable_resources: { quantities: [{ quantities: wantedBy(job).toMap() }] } }],
    ]),
  };
  const scheduler = await Scheduler.subscribe({ master, framework, credential, onDisconnected });
  const offer_constraints = constraintsFor(job, agent?.hostname);
  const update = (principal: string | undefined) => {
    const framework_info = { ...framework, id: scheduler.frameworkId, principal };
    return scheduler.call({
      type: "UPDATE_FRAMEWORK",
      update_framework: { framework_info, offer_constraints },
    });
  };
  return {
    scheduler,
    place: { ...job, agent: agent?.id ?? job.agent },
    async constrain() {
      // The principal may not change, and the framework has one only if the master asked for the credential.
      if (offer_constraints) await update(credential?.principal).catch(() => update(undefined));
    },
  };
}

/** A stock master cannot be asked, nor one that keeps its reports from this user. Then the offers have to tell. */
async function lookUpAgent({ master, credential, agent }: Job): Promise<AgentRow | undefined> {
  if (agent === undefined) return undefined;
  return findAgent(new Operator({ master, credential }), agent).catch((error: unknown) => {
    if (error instanceof MasterError && error.status !== undefined) return undefined;
    throw error;
  });
}

function ownUser(): string {
  try {
    return userInfo().username;
  } catch (error) {
    throw fatal("Cannot tell your user name, so give --user", error);
  }
}
