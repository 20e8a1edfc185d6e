import { setTimeout as sleep } from "node:timers/promises";
import { MasterError } from "../../client/errors.js";
import { getJson } from "../../client/http.js";
import { locateMaster } from "../../client/leader.js";
import { Operator } from "../../client/operator.js";
import type { Quantities } from "../../resources/quantities.js";
import { Resources } from "../../resources/resources.js";
import { tell } from "../command.js";
import type { RunConfig } from "./flags.js";
import { takeFrom, wantedBy } from "./task.js";

/** Past a stock master's allocation interval, so that an ordinary wait passes in silence. */
const FIRST_CHECK_MS = 1500;

/** Each check reads every agent, so they slow down to this. */
const MAX_CHECK_INTERVAL_MS = 30_000;

interface Removals {
  readonly removals: readonly { name: string; agents: readonly { agent_id: string }[] }[];
}

/** Says why no offer has fitted, and again whenever the reason changes, until `signal` aborts. */
export async function explainWait(config: RunConfig, signal: AbortSignal): Promise<void> {
  const wanted = wantedBy(config);
  let told: string | undefined;
  for (let pauseMs = FIRST_CHECK_MS; ; pauseMs = Math.min(pauseMs * 2, MAX_CHECK_INTERVAL_MS)) {
    await sleep(pauseMs, undefined, { ref: false });
    if (signal.aborted) return;
    const reason = await findReason(config, wanted).catch((error: unknown) => {
      if (error instanceof MasterError) return `cannot tell why (${error.message})`;
      throw error;
    });
    if (reason !== told && !signal.aborted) tell(`Waiting for an offer of ${wanted}: ${reason}.`);
    told = reason;
  }
}

async function findReason({ master, role, credential }: RunConfig, wanted: Quantities): Promise<string> {
  const response = await new Operator({ master, credential }).call({ type: "GET_AGENTS" });
  const agents = (response.get_agents?.agents ?? []).filter((agent) => agent.active);
  if (agents.length === 0) return "no agent is connected. Start one with `holdfast agent`";

  const bigEnough = agents.filter((agent) => {
    const usable = Resources.fromWire(agent.total_resources).allocatableTo(role);
    return takeFrom({ resources: usable.toWire("post-refinement") }, wanted);
  });
  if (bigEnough.length === 0) return "no agent is that large. Lower --cpus or --mem";

  const ids = new Set(bigEnough.map((agent) => agent.agent_info.id?.value));
  // A stock master has no such endpoint.
  const { removals } = await getJson<Removals>(new URL("holdfast/removals", await locateMaster(master)), {
    credential,
  }).catch((): Removals => ({ removals: [] }));
  const holder = removals.find((removal) => removal.agents.some((agent) => ids.has(agent.agent_id)));
  if (holder) return `the torn-down framework ${holder.name} holds resources until its agents confirm`;
  return "other frameworks are using the agents that are large enough, or holding their offers";
}
