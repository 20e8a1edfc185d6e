/** Whom the agent listens to. It has no passwords, so it goes by the address of each socket. */
import type { IncomingMessage } from "node:http";
import { networkInterfaces } from "node:os";
import { refusalOfName } from "../wire/browsers.js";
import { FrameworkToExecutorMessage, RegisterExecutorMessage } from "../wire/generated/internal.js";
import { isLoopback, READER_HEADER, trustIn, untrusted } from "../wire/networks.js";
import { connectionOf, type Envelope, lastHeader, type Screening } from "../wire/server.js";
import type { AgentContext } from "./context.js";
import type { MasterLink } from "./master-link.js";
import { AGENT_ACTOR } from "./protocol.js";

export class Access {
  private readonly trusts: (address: string) => boolean;

  constructor(
    private readonly agent: AgentContext,
    private readonly master: MasterLink,
  ) {
    this.trusts = trustIn(agent.config.trustedNetworks);
  }

  /** For a message from beyond loopback. `MasterLink` still checks each order that passes. */
  screen({ actor, name, from, connection: { remoteAddress } }: Envelope): Screening {
    // Only the master knows the name of any other actor.
    if (actor !== AGENT_ACTOR) return "handshake";
    const refusal = this.refusalOfMessage(name, from, remoteAddress);
    if (refusal === undefined) return "proven";
    this.agent.log.warn({ remoteAddress, sender: from, name }, `Refused a message: ${refusal}`);
    return { refusal };
  }

  /** Why a request for the state or a sandbox, or an executor's call, is refused. */
  refusalOf(request: IncomingMessage, caller: "reader" | "executor"): string | undefined {
    const { config, info, log } = this.agent;
    const { remoteAddress } = connectionOf(request);
    const own = { hostname: info().hostname, trustedOrigins: config.trustedOrigins ?? [] };
    // The master names the caller that it reads for. That can only take away from what the socket may have.
    const reader = lastHeader(request, READER_HEADER) ?? remoteAddress;
    const refusal =
      (caller === "executor" ? this.refusalOfExecutor(remoteAddress) : this.refusalOfReader(remoteAddress)) ??
      (caller === "reader" ? this.refusalOfReader(reader) : undefined) ??
      refusalOfName(request.method ?? "", request.headers, own);
    if (refusal !== undefined) log.warn({ remoteAddress }, `Refused a request: ${refusal}`);
    return refusal;
  }

  private refusalOfMessage(name: string, from: string, address: string): string | undefined {
    if (name === RegisterExecutorMessage.name) return this.refusalOfExecutor(address);
    // A v0 driver sends its messages for executors straight to the agent.
    if (name === FrameworkToExecutorMessage.name) return this.refusalOfReader(address);
    if (this.master.isMasterSource(address)) return undefined;
    this.master.checkSource(from);
    return `${address} is not where this agent's --master writes from`;
  }

  private refusalOfReader(address: string): string | undefined {
    const isServed = this.trusts(address) || this.master.isMasterSource(address);
    return isServed ? undefined : untrusted(address, "agent");
  }

  private refusalOfExecutor(address: string): string | undefined {
    const { ip, config } = this.agent;
    if (address === ip || isLoopback(address) || isOwnAddress(address)) return undefined;
    if (config.advertiseIp === undefined) return `${address} is not this machine, where its executors run`;
    // A call to the advertised address may come back through NAT.
    return this.trusts(address) ? undefined : untrusted(address, "agent");
  }
}

function isOwnAddress(address: string): boolean {
  return Object.values(networkInterfaces()).some((list) => list?.some((own) => own.address === address));
}
