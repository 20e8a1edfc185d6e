import type { Socket } from "node:net";
import type { Offer, TaskInfo } from "../../src/wire/generated/mesos.js";
import { RecordReader } from "../../src/wire/recordio.js";
import { dial, Splitter, statusOf, wholeMessages } from "./http.js";
import type { Progress } from "./progress.js";

interface Id {
  readonly value: string;
}

/** What it reads of the events. It uses plain JSON, so a fault in Holdfast's own mapping cannot hide. */
type Event =
  | { type: "SUBSCRIBED"; subscribed: { framework_id: Id } }
  | { type: "OFFERS"; offers: { offers: readonly Offer[] } }
  | { type: "UPDATE"; update: { status: { task_id: Id; agent_id: Id; state: string; uuid?: string } } }
  | { type: "HEARTBEAT" };

const CALLS_IN_FLIGHT = 32;
const ROLE = "bench";
const STREAM_ID = /\r\nMesos-Stream-Id: (\S+)/i;

/** A framework that answers each offer with a call of its own. Each call in flight has a keep-alive connection to itself. */
export class Scheduler {
  readonly #sockets: Socket[] = [];
  readonly #idle: Socket[] = [];
  #waitingCalls: string[] = [];
  #nextCall = 0;
  #streamHeader = "";
  #frameworkId: Id | undefined;
  offerCount = 0;

  constructor(
    private readonly index: number,
    private readonly masterPort: number,
    private readonly progress: Progress,
    /** With none, the offer is declined, with the default filter. */
    private readonly tasksFor: (offer: Offer) => TaskInfo[],
  ) {}

  /** It is offered nothing until `revive`. */
  subscribe(pool?: string): void {
    const records = new RecordReader();
    const stream = new Splitter({
      onHead: (head) => {
        if (statusOf(head) !== 200) this.progress.fail(`SUBSCRIBE got ${head}`);
        this.#streamHeader = `Mesos-Stream-Id: ${STREAM_ID.exec(head)?.[1]}\r\n`;
      },
      onBody: (part) => {
        for (const record of records.push(part)) this.#receive(JSON.parse(record.toString()) as Event);
      },
      onEnd: () => this.progress.fail("A scheduler's stream ended"),
    });
    const constraint = {
      selector: { attribute_name: "pool" },
      predicate: { text_equals: { value: pool } },
    };
    const subscribe = {
      framework_info: {
        user: "bench",
        name: `bench-${this.index}`,
        roles: [ROLE],
        checkpoint: true,
        failover_timeout: 3600,
        capabilities: [{ type: "MULTI_ROLE" }, { type: "PARTITION_AWARE" }],
      },
      suppressed_roles: [ROLE],
      offer_constraints: pool && {
        role_constraints: { [ROLE]: { groups: [{ attribute_constraints: [constraint] }] } },
      },
    };
    this.#post(this.#open(stream), JSON.stringify({ type: "SUBSCRIBE", subscribe }));
    for (let count = 0; count < CALLS_IN_FLIGHT; count++) {
      const socket = this.#open(wholeMessages((head, body) => this.#onAnswer(socket, head, body)));
      this.#idle.push(socket);
    }
  }

  revive(): void {
    this.#call({ type: "REVIVE" });
  }

  suppress(): void {
    this.#call({ type: "SUPPRESS" });
  }

  close(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #receive(event: Event): void {
    switch (event.type) {
      case "SUBSCRIBED":
        this.#frameworkId = event.subscribed.framework_id;
        this.progress.count("subscribed");
        break;
      case "OFFERS":
        for (const offer of event.offers.offers) this.#answer(offer);
        break;
      case "UPDATE": {
        const { status } = event.update;
        const { task_id, agent_id, state, uuid } = status;
        if (state === "TASK_RUNNING" || state === "TASK_FINISHED")
          this.#call({ type: "ACKNOWLEDGE", acknowledge: { task_id, agent_id, uuid } });
        else this.progress.fail(`A scheduler heard ${JSON.stringify(status)}`);
        break;
      }
      case "HEARTBEAT":
        break;
      default:
        this.progress.fail(`A scheduler heard ${JSON.stringify(event)}`);
    }
  }

  #answer(offer: Offer): void {
    this.offerCount++;
    const [offer_ids, task_infos] = [[offer.id], this.tasksFor(offer)];
    const operations = [{ type: "LAUNCH", launch: { task_infos } }];
    if (task_infos.length === 0) this.#call({ type: "DECLINE", decline: { offer_ids } });
    else this.#call({ type: "ACCEPT", accept: { offer_ids, operations, filters: { refuse_seconds: 0 } } });
    this.progress.count("offered");
  }

  #call(call: object): void {
    const json = JSON.stringify({ framework_id: this.#frameworkId, ...call });
    const socket = this.#idle.pop();
    if (socket) this.#post(socket, json);
    else this.#waitingCalls.push(json);
  }

  #onAnswer(socket: Socket, head: string, body: Buffer): void {
    if (statusOf(head) !== 202) this.progress.fail(`A call got ${statusOf(head)}: ${body}`);
    const next = this.#waitingCalls[this.#nextCall++];
    if (next !== undefined) {
      this.#post(socket, next);
      return;
    }
    this.#waitingCalls = [];
    this.#nextCall = 0;
    this.#idle.push(socket);
  }

  #post(socket: Socket, json: string): void {
    socket.write(
      `POST /api/v1/scheduler HTTP/1.1\r\nHost: 127.0.0.1:${this.masterPort}\r\nContent-Type: application/json\r\n` +
        `Accept: application/json\r\n${this.#streamHeader}Content-Length: ${json.length}\r\n\r\n${json}`,
      "latin1",
    );
  }

  #open(splitter: Splitter): Socket {
    const socket = dial(this.masterPort, splitter);
    this.#sockets.push(socket);
    return socket.on("error", (error) =>
      this.progress.fail(`A scheduler's connection failed: ${error.message}`),
    );
  }
}
