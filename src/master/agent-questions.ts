import type { Dispatcher } from "undici";
import type { AgentAnswer, Question } from "../cluster/inputs.js";
import type { Credential } from "../flags/credentials.js";
import type { Logger } from "../log/logger.js";
import { describeError } from "../system/errors.js";
import { Call, Response, type Response_GetFrameworks } from "../wire/generated/agent.js";
import { addressOf } from "../wire/libprocess/pid.js";
import { decodeAs, encodeAs, MediaType, parseContentType } from "../wire/media.js";
import { connectorFor } from "../wire/tls/dial.js";
import type { Tls } from "../wire/tls/tls.js";

/** Tearing down a framework that spans the cluster must not open a socket to every agent at once. */
const MAX_IN_FLIGHT = 128;
/** An agent answers this from memory. One that is slower is asked for its inventory instead. */
const ANSWER_TIMEOUT_MS = 5000;
/** The answer holds one FrameworkInfo for each framework, and an agent remembers 50 that have ended. */
const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

const GET_FRAMEWORKS = encodeAs(MediaType.json, Call, { type: "GET_FRAMEWORKS" });

export interface QuestionSecurity {
  readonly tls?: Tls;
  /** Nothing unless a registered agent is at this address now: another program may have taken its port. */
  credentialFor?(address: string): Credential | undefined;
}

/** Asks stock agents which frameworks they still have. Every question gets exactly one answer. */
export class AgentQuestions {
  /** By agent address. The core has one question open for each framework on an agent, which bounds this. */
  private readonly waiting = new Map<string, Question[]>();
  private dispatcher: Promise<Dispatcher> | undefined;
  private inFlight = 0;

  constructor(
    private readonly onAnswer: (question: Question, answer: AgentAnswer) => void,
    private readonly log: Logger,
    private readonly security: QuestionSecurity = {},
  ) {}

  /** Only a request that starts after the question was put can answer it, so one in flight is never joined. */
  ask(pid: string, question: Question): void {
    const address = addressOf(pid);
    this.waiting.set(address, [...(this.waiting.get(address) ?? []), question]);
    queueMicrotask(() => this.startWaiting());
  }

  async close(): Promise<void> {
    this.waiting.clear();
    await (await this.dispatcher)?.destroy();
  }

  private startWaiting(): void {
    for (const [address, questions] of this.waiting) {
      if (this.inFlight >= MAX_IN_FLIGHT) return;
      this.waiting.delete(address);
      this.inFlight++;
      void this.listFrameworks(address).then((listed) => {
        this.inFlight--;
        for (const question of questions) this.onAnswer(question, answerIn(listed, question));
        this.startWaiting();
      });
    }
  }

  private async listFrameworks(address: string): Promise<Response_GetFrameworks | undefined> {
    const credential = this.security.credentialFor?.(address);
    const authorization =
      credential && `Basic ${Buffer.from(`${credential.principal}:${credential.secret}`).toString("base64")}`;
    try {
      this.dispatcher ??= createDispatcher(this.security.tls);
      const { statusCode, headers, body } = await (await this.dispatcher).request({
        origin: `http://${address}`,
        path: "/api/v1",
        method: "POST",
        headers: { "Content-Type": MediaType.json, Accept: MediaType.json, Authorization: authorization },
        body: GET_FRAMEWORKS,
        signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS),
      });
      const bytes = await body.bytes();
      if (credential && (statusCode === 401 || statusCode === 403)) {
        this.log.warn({ address, statusCode }, "An agent refused --agent_http_credential");
      }
      if (statusCode !== 200) throw new Error(`it answered ${statusCode}`);
      const mediaType = parseContentType(String(headers["content-type"])) ?? MediaType.json;
      return decodeAs(mediaType, Response, bytes).get_frameworks;
    } catch (error) {
      this.log.debug({ address }, `Cannot list an agent's frameworks: ${describeError(error)}`);
      return undefined;
    }
  }
}

/** Loading undici is a quarter of the master's start-up, and every restart is time in which nothing is scheduled. */
async function createDispatcher(tls: Tls | undefined): Promise<Dispatcher> {
  const { Agent } = await import("undici");
  return new Agent({ pipelining: 0, maxResponseSize: MAX_ANSWER_BYTES, connect: tls && connectorFor(tls) });
}

function answerIn(listed: Response_GetFrameworks | undefined, { frameworkId }: Question): AgentAnswer {
  const isAmong = (frameworks: Response_GetFrameworks["frameworks"]) =>
    frameworks?.some(({ framework_info }) => framework_info.id?.value === frameworkId);
  if (isAmong(listed?.frameworks)) return "running";
  return isAmong(listed?.completed_frameworks) ? "completed" : "unknown";
}
