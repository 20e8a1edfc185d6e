import { request as httpRequest, type IncomingMessage } from "node:http";
import { createSecureContext } from "node:tls";
import { getOrAdd } from "../collections/sets.js";
import type { Credential } from "../flags/credentials.js";
import { readBody } from "../wire/request.js";
import { Attempt, dial } from "../wire/tls/dial.js";
import type { Tls } from "../wire/tls/tls.js";

/** An agent answers from memory, or from a local file. */
const ANSWER_TIMEOUT_MS = 5000;
/** An agent's answers list its frameworks and their work, and it remembers 50 frameworks that have ended. */
const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

export interface AgentAccess {
  readonly tls?: Tls;
  /** Nothing unless a registered agent is at this address now: another program may have taken its port. */
  credentialFor?(address: string): Credential | undefined;
}

export interface AgentRequest {
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Makes it a POST. */
  readonly body?: Uint8Array;
  /** Whether to show the master's credential and its certificate, if it has them. */
  readonly isSigned: boolean;
}

export interface AgentReply {
  readonly status: number;
  readonly contentType: string;
  readonly body: Uint8Array;
  readonly wasSigned: boolean;
}

export class NoAnswerError extends Error {}

/** The master as a client of agents' HTTP endpoints. It follows no redirect. */
export class AgentHttp {
  /** Where the master asks every caller for a certificate, showing its own lends them nothing. */
  readonly withholdsCertificate: boolean;
  private readonly underWay = new Set<Attempt>();

  constructor(private readonly access: AgentAccess) {
    const { tls } = access;
    this.withholdsCertificate = tls !== undefined && (!tls.verifiesClients || tls.allowsDowngrade);
  }

  async request(address: string, { path, headers, body, isSigned }: AgentRequest): Promise<AgentReply> {
    const credential = isSigned ? this.access.credentialFor?.(address) : undefined;
    const authorization =
      credential && `Basic ${Buffer.from(`${credential.principal}:${credential.secret}`).toString("base64")}`;
    const { hostname: host, port } = new URL(`http://${address}`);
    const attempt = new Attempt();
    const timer = setTimeout(() => attempt.giveUp("it timed out"), ANSWER_TIMEOUT_MS);
    this.underWay.add(attempt);
    try {
      const own = this.access.tls;
      const tls = own && !isSigned && this.withholdsCertificate ? anonymous(own) : own;
      const { stream } = await dial({ host, port: Number(port || 80) }, tls, attempt);
      const outgoing = httpRequest({
        createConnection: () => stream,
        path,
        method: body ? "POST" : "GET",
        headers: { ...headers, Host: address, ...(authorization && { Authorization: authorization }) },
      });
      const response = await new Promise<IncomingMessage>((resolve, reject) =>
        outgoing.on("response", resolve).on("error", reject).end(body),
      );
      return {
        status: response.statusCode ?? 0,
        contentType: String(response.headers["content-type"]),
        body: await readBody(response, MAX_ANSWER_BYTES),
        wasSigned: credential !== undefined,
      };
    } catch (cause) {
      throw attempt.isGivenUp ? new NoAnswerError("it timed out", { cause }) : cause;
    } finally {
      clearTimeout(timer);
      this.underWay.delete(attempt);
      attempt.giveUp("the exchange is over");
    }
  }

  close(): void {
    for (const attempt of this.underWay) attempt.giveUp("the master is stopping");
  }
}

/** By the options that they were made from, which a reload replaces. */
const anonymousByOptions = new WeakMap<object, Tls>();

function anonymous(tls: Tls): Tls {
  return getOrAdd(anonymousByOptions, tls.options, () => {
    const options = { ...tls.options, key: undefined, cert: undefined };
    return { ...tls, options, context: createSecureContext(options) };
  });
}
