import { rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { TestCluster } from "../support/cluster.js";
import { send } from "../support/http.js";
import { PATIENCE_MS, waitFor } from "../support/wait.js";
import { compare, Difference } from "./compare.js";
import { channels, isRepeatable, Outputs } from "./outputs.js";
import type { PlayedAgent } from "./played-agent.js";
import { PlayedRequest, recordedResponse } from "./played-request.js";
import { encodeBody } from "./protobuf.js";
import {
  type ActionLine,
  describeLine,
  isOutput,
  type JsonObject,
  type Line,
  type MessageLine,
  type Recording,
  type RequestLine,
  stepsOf,
} from "./recording.js";
import { type Stage, setStage } from "./stage.js";
import { Variables } from "./variables.js";

/** Longer pauses in a recording are real agents at work. Those that matter to the master are `wait` actions. */
const MAX_GAP_MS = 150;

/** How long to listen for unrecorded outputs after the last line. */
const AFTERMATH_MS = 300;

const V1_API = /^(\/master)?\/api\/v1(\/|$)/;

export interface ReplayOptions {
  /** The master's command and first arguments. The default is `HOLDFAST_REPLAY_MASTER`, or else Holdfast. */
  readonly master?: readonly string[];
  /** How long to wait for an output. It never affects a replay that passes. */
  readonly patienceMs?: number;
  /** Gets a line for each input sent and each output received. */
  readonly transcript?: (line: string) => void;
}

/** The master did not do what the recording shows. */
export class ReplayError extends Error {
  constructor(
    message: string,
    readonly masterLog: string,
  ) {
    super(message);
    // Test runners print every enumerable field, twice.
    Object.defineProperty(this, "masterLog", { enumerable: false });
  }
}

/** Plays a recording against a new master. Rejects with a `ReplayError` at the first line that differs. */
export async function replay(recording: Recording, options: ReplayOptions = {}): Promise<void> {
  if (!recording.replay)
    throw new Error(`${recording.scenario} is a sample for reading: it cannot be replayed`);
  const cluster = new TestCluster();
  try {
    const outputs = new Outputs((channel, output) =>
      options.transcript?.(`   <- ${channel}: ${JSON.stringify(output)}`),
    );
    const player = new Player(
      recording,
      await setStage(cluster, recording, options.master, outputs),
      outputs,
      options,
    );
    cluster.defer(() => player.abandonRequests());
    await player.play();
  } finally {
    await cluster.close();
  }
}

class Player {
  readonly #requests = new Map<number, PlayedRequest>();
  #variables: Variables;

  constructor(
    private readonly recording: Recording,
    private readonly stage: Stage,
    private readonly outputs: Outputs,
    private readonly options: ReplayOptions,
  ) {
    this.#variables = Variables.of(recording.lines, stage.addresses);
  }

  async play(): Promise<void> {
    let previous: Line | undefined;
    for (const line of stepsOf(this.recording)) {
      await this.#at(`${line.number} (${describeLine(line)})`, () =>
        isOutput(line) ? this.#expect(line) : this.#input(line, previous),
      );
      previous = line;
    }
    await this.#at("end", async () => {
      await sleep(AFTERMATH_MS);
      await send(this.stage.master.port, { path: "/health" });
      this.#refuseUnrecorded();
    });
  }

  abandonRequests(): void {
    for (const request of this.#requests.values()) request.abandon();
  }

  async #at(place: string, step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (error) {
      const cause = error instanceof Error ? error.message : error;
      throw new ReplayError(`${this.recording.scenario}.ndjson:${place}: ${cause}`, this.stage.master.log);
    }
  }

  async #input(line: Line, previous: Line | undefined): Promise<void> {
    const followsWait = previous?.kind === "action" && previous.do === "wait";
    if (previous && !followsWait) await sleep(Math.min(MAX_GAP_MS, Math.max(0, line.at - previous.at)));
    // An output that is here already cannot be this input's. After two inputs in a row, it may be the first's.
    const overlaps = previous && !isOutput(previous) && previous.kind !== "action";
    if (!overlaps) this.#refuseUnrecorded();
    this.options.transcript?.(`${line.number} -> ${describeLine(line)}`);
    if (line.kind === "request") await this.#inTime("a response", this.#request(line));
    else if (line.kind === "message") await this.#inTime("the 202", this.#message(line));
    else if (line.kind === "close") this.#requests.get(line.id)?.abandon();
    else if (line.kind === "action") await this.#act(line);
  }

  /** Waiting for each input's answer keeps inputs on different connections in order. */
  async #inTime(what: string, answer: Promise<void>): Promise<void> {
    let answered = false;
    const settled = answer.finally(() => {
      answered = true;
    });
    await Promise.race([settled, this.#waitFor(what, () => answered)]);
    await settled;
  }

  #request(line: RequestLine): Promise<void> {
    const response = this.recording.lines
      .filter((other) => other.kind === "response")
      .find(({ id }) => id === line.id);
    const request = new PlayedRequest(line, response, this.outputs);
    this.#requests.set(line.id, request);
    return request.send(this.stage.master.port, this.#variables);
  }

  async #message({ from, name, body = {} }: MessageLine): Promise<void> {
    const accepted = await this.#agent(from).endpoint.send(
      name,
      encodeBody(name, this.#variables.translate(body)),
    );
    if (!accepted) throw new Error("the master did not answer the message with 202");
  }

  async #act(line: ActionLine): Promise<void> {
    const { master } = this.stage;
    switch (line.do) {
      case "wait":
        return sleep(line.ms);
      case "partition":
      case "heal":
        this.#agent(line.peer).partitioned = line.do === "partition";
        return;
      case "agent-exit":
        return this.#agent(line.peer).endpoint.close();
      case "agent-start":
        return this.#agent(line.peer).endpoint.listen();
      case "restart-master":
      case "replace-master":
        this.abandonRequests();
        await master.kill();
        if (line.do === "replace-master") await rm(master.workDir, { recursive: true });
        return master.start();
    }
  }

  async #expect(line: Line): Promise<void> {
    switch (line.kind) {
      case "response": {
        const allowsAddedKeys = !V1_API.test(this.#requests.get(line.id)?.line.path ?? "");
        return this.#match(channels.response(line.id), recordedResponse(line), { allowsAddedKeys });
      }
      case "event":
        return this.#match(channels.stream(line.id), { event: line.body ?? null });
      case "close":
        return this.#match(channels.stream(line.id), { event: "closed" });
      case "message": {
        const { name, to, body = {} } = line;
        const message = { name, from: `master@${this.recording.peers.master}`, body };
        return this.#match(channels.link(to, name), message, { skipsMisses: isRepeatable(name) });
      }
      default:
        throw new Error("the line is not an output");
    }
  }

  async #match(
    channel: string,
    recorded: JsonObject,
    { allowsAddedKeys = false, skipsMisses = false } = {},
  ): Promise<void> {
    let miss: Difference | undefined;
    do {
      const actual = await this.#waitFor("this output", () => this.outputs.take(channel)).catch((error) => {
        throw miss ? new Error(String(miss)) : error;
      });
      const outcome = compare(recorded, actual, { variables: this.#variables, allowsAddedKeys });
      if (!(outcome instanceof Difference)) {
        this.#variables = outcome;
        return;
      }
      miss = outcome;
    } while (skipsMisses);
    throw new Error(String(miss));
  }

  async #waitFor<T>(what: string, find: () => T | undefined | false): Promise<T> {
    const findWhileAlive = () => {
      const found = find();
      if (!found && this.stage.master.pid === undefined) throw new Error("The master has ended");
      return found;
    };
    try {
      return await waitFor(what, findWhileAlive, this.options.patienceMs ?? PATIENCE_MS);
    } catch (error) {
      throw new Error([(error as Error).message, ...this.outputs.describe()].join("\n"));
    }
  }

  #refuseUnrecorded(): void {
    this.outputs.dropRepeats();
    const unrecorded = this.outputs.describe();
    if (unrecorded.length > 0)
      throw new Error(["an output that was not recorded came first", ...unrecorded].join("\n"));
  }

  #agent(peer: string): PlayedAgent {
    const agent = this.stage.agents.get(peer);
    if (!agent) throw new Error(`the recording has no peer ${peer}`);
    return agent;
  }
}
