import { setTimeout as sleep } from "node:timers/promises";
import { isRefusal, MasterError } from "../../client/errors.js";
import { Operator } from "../../client/operator.js";
import { plural } from "../../reports/format.js";
import { explainCause } from "../../reports/words/offers.js";
import type { Quantities } from "../../resources/quantities.js";
import { tell } from "../command.js";
import type { RunConfig } from "./flags.js";
import { describePlace, wantedBy } from "./placement.js";

/** Past a stock master's allocation interval, so that an ordinary wait passes in silence. */
const FIRST_CHECK_MS = 1500;

/** Each check reads every agent, so they slow down to this. */
const MAX_CHECK_INTERVAL_MS = 30_000;

/** The causes that cover the most agents. */
const MAX_CAUSES = 3;

/** The master cannot hold an agent to a port's number, an id, or an attribute that is not text. */
const DECLINED = {
  title: "Room, but no match",
  detail: "The agent, an attribute or a port is not the one asked for.",
};

/** Says why no offer has fitted, and again whenever the reason changes, until `signal` aborts. */
export async function explainWait(
  config: RunConfig,
  framework_id: string,
  signal: AbortSignal,
): Promise<void> {
  const wanted = wantedBy(config);
  let told: string | undefined;
  for (let pauseMs = FIRST_CHECK_MS; ; pauseMs = Math.min(pauseMs * 2, MAX_CHECK_INTERVAL_MS)) {
    await sleep(pauseMs, undefined, { ref: false });
    if (signal.aborted) return;
    const reason = await findReason(config, framework_id, wanted).catch((error: unknown) => {
      if (isRefusal(error, 404)) return "This master does not say why.";
      if (error instanceof MasterError) return `Cannot tell why: ${error.message}`;
      throw error;
    });
    // How long something has lasted is no news.
    const gist = reason.replace(/\b\d+[dhms]\b/g, "");
    if (gist !== told && !signal.aborted)
      tell(`Waiting for an offer of ${wanted}${describePlace(config)}. ${reason}`);
    told = gist;
  }
}

async function findReason(
  { master, credential }: RunConfig,
  framework_id: string,
  wanted: Quantities,
): Promise<string> {
  const { now, roles } = await new Operator({ master, credential }).why({
    framework_id,
    needs: String(wanted),
  });
  const all = roles[0]?.causes ?? [];
  if (all.length === 0) return "No agent has registered. Start one with `holdfast agent`.";
  const causes = all.filter(({ reason }) => reason !== "constraints");
  if (causes.length === 0) return "No agent matches. See `holdfast agents --json`.";
  if (causes.every(({ reason }) => reason === "agent-too-small"))
    return "No agent is that large. Ask for less.";
  return causes
    .slice(0, MAX_CAUSES)
    .map((cause) => {
      const { title, detail } = cause.reason === "filtered" ? DECLINED : explainCause(cause, now);
      return `${title}, on ${plural(cause.agent_count, "agent")}. ${detail}`;
    })
    .join(" ");
}
