import { int, JuteReader, sized } from "../../src/zookeeper/jute.js";
import { check, getStat, multi, type Request, ZooKeeperError } from "../../src/zookeeper/requests.js";
import type { Session } from "../../src/zookeeper/session.js";
import type { Stage } from "../stage.js";
import type { Process } from "./process.js";

/** ZooKeeper's numbers for its requests, and for its errors. */
const [CREATE, DELETE, EXISTS, GET_DATA, SET_DATA, GET_ACL, GET_CHILDREN, CHECK, MULTI] = [
  1, 2, 3, 4, 5, 6, 8, 13, 14,
];
const [NO_NODE, BAD_VERSION, NODE_EXISTS] = [-101, -103, -110];

const STAT_BYTES = 68;
const VERSION_OFFSET = 32;

interface Node {
  readonly data: Buffer;
  readonly version: number;
}

const EMPTY: Node = { data: Buffer.alloc(0), version: 0 };

export const ELECTION_PATH = "/mesos";

/** A session, as much of it as replication uses. */
export type ModelSession = Pick<Session, "send" | "barrier" | "owns">;

/** An ensemble as one tree, which takes requests in their wire format. It has no watches, and ACLs allow everything. */
export class ModelZooKeeper {
  private readonly nodes = new Map(["/", ELECTION_PATH].map((path) => [path, EMPTY]));
  private undo: (() => void)[] = [];
  private created: string[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly writeDelayMs: () => number,
  ) {}

  /** Stands for the election. As when a session has yet to expire, the last leader's node may still be there. */
  elect(): string {
    const node = `${ELECTION_PATH}/candidate-${this.stage.nowMs}-${this.nodes.size}`;
    this.nodes.set(node, EMPTY);
    return node;
  }

  /**
   * Its requests take effect in order, even long after its process has died. One whose connection breaks takes effect twice.
   * @param onCreated Told of each node that it makes.
   */
  connect(process: Process, onCreated: (path: string) => void): ModelSession {
    const { stage } = this;
    const lateMs = stage.random.pick([0, 300, 8000]);
    let lastMs = 0;
    const send = <Result>(request: Request<Result>) =>
      new Promise<Result>((resolve, reject) => {
        const isWrite = request.type === MULTI || request.type === CREATE;
        lastMs = Math.max(lastMs, stage.nowMs + (isWrite ? this.writeDelayMs() : 1));
        const arrive = () => {
          try {
            if (isWrite && process.isAlive && !stage.isHealed && stage.random.percent(2)) {
              stage.reach.count("ZooKeeper request repeated");
              this.take(request, onCreated);
            }
            const result = request.read(new JuteReader(this.take(request, onCreated)));
            process.run(() => resolve(result));
          } catch (error) {
            if (error instanceof ZooKeeperError && error.problem === "wrong version")
              stage.reach.count("old leader fenced");
            process.run(() => reject(error));
          }
        };
        stage.after(lastMs - stage.nowMs, () => (process.isAlive ? arrive() : stage.after(lateMs, arrive)));
      });
    return {
      send,
      barrier: async () => void (await send(multi([check("/")]))),
      // No candidate's name is given out twice here.
      owns: async (path) => Boolean(await send(getStat(path))),
    };
  }

  private take({ type, body }: Request<unknown>, onCreated: (path: string) => void): Buffer {
    [this.undo, this.created] = [[], []];
    try {
      const answer = this.step(type, new JuteReader(body));
      this.created.forEach(onCreated);
      return answer;
    } catch (error) {
      for (const undo of this.undo.reverse()) undo();
      throw error;
    }
  }

  private step(type: number, request: JuteReader): Buffer {
    if (type === MULTI) return this.multi(request);
    const path = request.string();
    if (type === CREATE) return this.create(path, request);
    const node = this.nodes.get(path);
    if (!node) throw new ZooKeeperError(NO_NODE, path);
    const requireVersion = () => {
      if (![-1, node.version].includes(request.int())) throw new ZooKeeperError(BAD_VERSION, path);
    };
    switch (type) {
      case GET_DATA:
        return sized(node.data);
      case EXISTS:
        return statOf(node.version);
      case SET_DATA:
        this.set(path, { data: request.buffer(), version: node.version + 1 });
        requireVersion();
        return statOf(node.version + 1);
      case CHECK:
      case DELETE:
        requireVersion();
        if (type === DELETE) this.set(path, undefined);
        return Buffer.alloc(0);
      case GET_CHILDREN: {
        const below = [...this.nodes.keys()].filter((each) => parentOf(each) === path);
        return Buffer.concat([int(below.length), ...below.map((each) => sized(each.slice(path.length + 1)))]);
      }
      case GET_ACL:
        return int(0);
      default:
        throw new Error(`The model of ZooKeeper takes no request of type ${type}`);
    }
  }

  private multi(request: JuteReader): Buffer {
    const answers: Buffer[] = [];
    for (let header = request.take(9); header.readInt32BE() !== -1; header = request.take(9))
      answers.push(header, this.step(header.readInt32BE(), request));
    return Buffer.concat(answers);
  }

  private create(path: string, request: JuteReader): Buffer {
    const data = request.buffer();
    // Its ACL, and its flags.
    for (let left = request.int(); left > 0; left--) {
      request.int();
      request.string();
      request.string();
    }
    request.int();
    if (this.nodes.has(path)) throw new ZooKeeperError(NODE_EXISTS, path);
    if (!this.nodes.has(parentOf(path) || "/")) throw new ZooKeeperError(NO_NODE, path);
    this.set(path, { data, version: 0 });
    this.created.push(path);
    return sized(path);
  }

  private set(path: string, node: Node | undefined): void {
    const put = (value: Node | undefined) => (value ? this.nodes.set(path, value) : this.nodes.delete(path));
    const before = this.nodes.get(path);
    this.undo.push(() => put(before));
    put(node);
  }
}

function statOf(version: number): Buffer {
  const stat = Buffer.alloc(STAT_BYTES);
  stat.writeInt32BE(version, VERSION_OFFSET);
  return stat;
}

function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/"));
}
