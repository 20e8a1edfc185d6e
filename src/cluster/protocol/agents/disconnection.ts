/** What follows when a connection to or from an agent ends. */

import { agentDisconnected, isConnected } from "../../model/agent.js";
import { isRemoving } from "../../model/framework.js";
import type { Agent } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { finishJobOf, soon } from "../backlog.js";
import { cancelLaunches } from "../tasks/outbox.js";
import type { Verdict } from "../tasks/statuses.js";
import { refreshAvailability } from "./availability.js";
import { requestInventory, USUAL_PATIENCE_MS } from "./forced-inventory.js";
import { awaitReturn, reportLoss } from "./unreachable.js";

export function agentLinkBroken(state: State, address: string): void {
  for (const agent of state.agents.atAddress(address)) {
    const { link } = agent.contact;
    // Until the job is done, all that is sent is lost, just as on a link whose break is yet to be noticed.
    link.broken = true;
    soon(state, link, () => {
      if (agent.contact.link !== link) return;
      agent.contact.abandonLink();
      if (isConnected(agent)) disconnectAgent(state, agent, "its link broke");
    });
  }
}

/** Some news is sent only once, and the last inventory may have been that of a process that has since died. */
export function agentConnectionClosed(state: State, pid: string): void {
  const agent = state.agents.atPid(pid);
  if (!agent || !isConnected(agent)) return;
  soon(state, agent.contact, () => {
    if (isConnected(agent)) requestInventory(state, agent);
  });
}

/** Before anything that the agent says is taken, the master acts on what became of its connections. */
export function catchUpOnConnections(state: State, { contact }: Agent): void {
  finishJobOf(state, contact.link);
  finishJobOf(state, contact);
}

/** A broken link is no evidence, so every claim of a launch that was sent stays. */
export function disconnectAgent(state: State, agent: Agent, cause: string): void {
  agentDisconnected(state, agent);
  refreshAvailability(state, agent);
  awaitReturn(state, agent);
  agent.contact.inventory.startAfresh();
  requestInventory(state, agent, USUAL_PATIENCE_MS);
  state.turn.log("info", `Agent disconnected: ${cause}`, { agent: agent.id });

  const verdict: Verdict = {
    state: "TASK_LOST",
    reason: "REASON_AGENT_DISCONNECTED",
    message: `Agent ${agent.profile.info.hostname} disconnected, and the framework does not checkpoint`,
  };
  for (const tenancy of agent.tenancies.values()) {
    tenancy.contact.shutdown?.pause();
    if (tenancy.framework.info.checkpoint || isRemoving(tenancy.framework)) continue;
    cancelLaunches(state, tenancy, verdict);
    for (const task of tenancy.tasks.values()) reportLoss(state, task, verdict);
  }
}
