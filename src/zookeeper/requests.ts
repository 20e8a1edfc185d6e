/** The few of ZooKeeper's requests that Holdfast makes. */
import { bool, int, type JuteReader, sized } from "./jute.js";

export interface Request<Result> {
  readonly type: number;
  readonly path: string;
  readonly body: Buffer;
  read(reader: JuteReader): Result;
}

const ERROR_NAMES = {
  [-4]: "the connection was lost",
  [-101]: "no such node",
  [-102]: "permission denied",
  [-103]: "wrong version",
  [-110]: "the node exists",
  [-112]: "the session expired",
  [-115]: "authentication failed",
  [-118]: "the session moved",
} as const;

export const CONNECTION_LOST = -4;
type Problem = (typeof ERROR_NAMES)[keyof typeof ERROR_NAMES] | `error ${number}`;

/** ZooKeeper refused a request. */
export class ZooKeeperError extends Error {
  readonly problem: Problem;

  constructor(
    code: number,
    readonly path: string,
  ) {
    const problem: Problem = ERROR_NAMES[code as keyof typeof ERROR_NAMES] ?? `error ${code}`;
    super(`${path}: ${problem}`);
    this.problem = problem;
  }
}

/** For `catch`: turns one kind of refusal into `undefined`. */
export function tolerate(problem: Problem): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ZooKeeperError && error.problem === problem) return undefined;
    throw error;
  };
}

const READ = 1;
const ALL = 31;
const grant = (permissions: number, scheme: string, id: string) =>
  Buffer.concat([int(permissions), sized(scheme), sized(id)]);

/** "Creator" is whoever has the session's credentials. */
const ACLS = {
  open: [grant(ALL, "world", "anyone")],
  readable: [grant(READ, "world", "anyone"), grant(ALL, "auth", "")],
  creatorOnly: [grant(ALL, "auth", "")],
};
export type Access = keyof typeof ACLS;

const aclOf = (access: Access) => [int(ACLS[access].length), ...ACLS[access]];

const ANY_VERSION = -1;
export const EPHEMERAL = 1;
const EPHEMERAL_SEQUENTIAL = 3;
const NOTHING = () => undefined;

function request<Result>(
  type: number,
  path: string,
  rest: Buffer[],
  read: Request<Result>["read"],
): Request<Result> {
  return { type, path, body: Buffer.concat([sized(path), ...rest]), read };
}

/** Gives the node's path. */
export function create(path: string, data: string | Uint8Array, access: Access, flags = 0): Request<string> {
  return request(1, path, [sized(data), ...aclOf(access), int(flags)], (reader) => reader.string());
}

/** A node that ends with its session, named `prefix` and a number above that of every earlier one in its parent. */
export function createMember(prefix: string, data: string, access: Access): Request<string> {
  return create(prefix, data, access, EPHEMERAL_SEQUENTIAL);
}

export function remove(path: string): Request<undefined> {
  return request(2, path, [int(ANY_VERSION)], NOTHING);
}

/** Watches for the node to appear, if it is missing. */
export function watchExistence(path: string): Request<undefined> {
  return request(3, path, [bool(true)], NOTHING);
}

export function getData(path: string): Request<Buffer> {
  return request(4, path, [bool(false)], (reader) => reader.buffer());
}

export interface Stat {
  readonly version: number;
  /** The session that an ephemeral node ends with. */
  readonly sessionId: bigint;
}

function readStat(reader: JuteReader): Stat {
  const stat = reader.take(68);
  return { version: stat.readInt32BE(32), sessionId: stat.readBigInt64BE(44) };
}

export function getStat(path: string): Request<Stat> {
  return request(3, path, [bool(false)], readStat);
}

/** Gives the node's new version. */
export function setData(path: string, data: string | Uint8Array, version = ANY_VERSION): Request<number> {
  return request(5, path, [sized(data), int(version)], (reader) => readStat(reader).version);
}

/** Everyone who may do more than read the node, in order. */
export function getOwners(path: string): Request<string[]> {
  return request(6, path, [], (reader) => {
    const owners: string[] = [];
    for (let left = reader.int(); left > 0; left--) {
      const [permissions, scheme, id] = [reader.int(), reader.string(), reader.string()];
      if (permissions !== READ) owners.push(`${scheme}:${id}`);
    }
    return owners.sort();
  });
}

export function setAccess(path: string, access: Access): Request<undefined> {
  return request(7, path, [...aclOf(access), int(ANY_VERSION)], NOTHING);
}

export function getChildren(path: string, watch = false): Request<string[]> {
  return request(8, path, [bool(watch)], (reader) => {
    const names: string[] = [];
    for (let left = reader.int(); left > 0; left--) names.push(reader.string());
    return names;
  });
}

/** Only inside `multi`. */
export function check(path: string, version = ANY_VERSION): Request<undefined> {
  return request(13, path, [int(version)], NOTHING);
}

/** All of the steps or none, agreed by a quorum. It fails as its first failing step does. */
export function multi(steps: readonly Request<unknown>[]): Request<unknown[]> {
  const header = (type: number, isLast: boolean) => [int(type), bool(isLast), int(-1)];
  const body = Buffer.concat([
    ...steps.flatMap((step) => [...header(step.type, false), step.body]),
    ...header(-1, true),
  ]);
  const read = (reader: JuteReader) =>
    steps.map((step) => {
      const type = reader.take(9).readInt32BE();
      if (type !== -1) return step.read(reader);
      // When one step fails, those before it report no error.
      const code = reader.int();
      if (code !== 0) throw new ZooKeeperError(code, step.path);
      return undefined;
    });
  return { type: 14, path: steps[0]?.path ?? "/", body, read };
}
