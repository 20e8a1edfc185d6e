import type { AgentAnswer, Question } from "../cluster/index.js";
import type { Logger } from "../log/logger.js";
import { describeError } from "../system/errors.js";
import { Call, Response, type Response_GetFrameworks } from "../wire/generated/agent.js";
import { addressOf } from "../wire/libprocess/pid.js";
import { decodeAs, encodeAs, MediaType, parseContentType } from "../wire/media.js";
import { type AgentAccess, AgentHttp } from "./agent-http.js";

/** Tearing down a framework that spans the cluster must not open a socket to every agent at once. */
const MAX_IN_FLIGHT = 128;

/** Each costs about half a millisecond, and as much again when it is answered. */
const STARTS_PER_ROUND = 16;

const GET_FRAMEWORKS = encodeAs(MediaType.json, Call, { type: "GET_FRAMEWORKS" });

/** Asks stock agents which frameworks they still have. Every question gets exactly one answer. */
export class AgentQuestions {
  /** By agent address. The core has one question open for each framework on an agent, which bounds this. */
  private readonly waiting = new Map<string, Question[]>();
  private readonly http: AgentHttp;
  private inFlight = 0;
  private nextStart: NodeJS.Immediate | undefined;

  constructor(
    private readonly onAnswer: (question: Question, answer: AgentAnswer) => void,
    private readonly log: Logger,
    access: AgentAccess = {},
  ) {
    this.http = new AgentHttp(access);
  }

  /** Only a request that starts after the question was put can answer it, so one in flight is never joined. */
  ask(pid: string, question: Question): void {
    const address = addressOf(pid);
    this.waiting.set(address, [...(this.waiting.get(address) ?? []), question]);
    this.startSoon();
  }

  close(): void {
    this.waiting.clear();
    this.http.close();
  }

  private startSoon(): void {
    this.nextStart ??= setImmediate(() => this.startWaiting());
  }

  private startWaiting(): void {
    this.nextStart = undefined;
    const enough = this.inFlight + STARTS_PER_ROUND;
    for (const [address, questions] of this.waiting) {
      if (this.inFlight >= MAX_IN_FLIGHT) return;
      if (this.inFlight >= enough) {
        this.startSoon();
        return;
      }
      this.waiting.delete(address);
      this.inFlight++;
      void this.listFrameworks(address).then((listed) => {
        this.inFlight--;
        for (const question of questions) this.onAnswer(question, answerIn(listed, question));
        this.startSoon();
      });
    }
  }

  private async listFrameworks(address: string): Promise<Response_GetFrameworks | undefined> {
    try {
      const headers = { "Content-Type": MediaType.json, Accept: MediaType.json };
      const request = { path: "/api/v1", headers, body: GET_FRAMEWORKS, isSigned: true };
      const { status, contentType, body, wasSigned } = await this.http.request(address, request);
      if (wasSigned && (status === 401 || status === 403)) {
        this.log.warn({ address, statusCode: status }, "An agent refused --agent_http_credential");
      }
      if (status !== 200) throw new Error(`it answered ${status}`);
      return decodeAs(parseContentType(contentType) ?? MediaType.json, Response, body).get_frameworks;
    } catch (error) {
      this.log.debug({ address }, `Cannot list an agent's frameworks: ${describeError(error)}`);
      return undefined;
    }
  }
}

function answerIn(listed: Response_GetFrameworks | undefined, { frameworkId }: Question): AgentAnswer {
  const isAmong = (frameworks: Response_GetFrameworks["frameworks"]) =>
    frameworks?.some(({ framework_info }) => framework_info.id?.value === frameworkId);
  if (isAmong(listed?.frameworks)) return "running";
  return isAmong(listed?.completed_frameworks) ? "completed" : "unknown";
}
