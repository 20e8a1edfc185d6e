import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import type { Readable } from "node:stream";
import { describeError } from "../../system/errors.js";
import type { CommandInfo_URI } from "../../wire/generated/mesos.js";
import { httpGet } from "../http-get.js";
import type { User } from "../process/users.js";
import { Destination } from "./destination.js";
import { unpack } from "./unpack.js";
import { fileNameOf, isHttp, withoutSecrets } from "./uri.js";

export interface FetchRequest {
  readonly uris: readonly CommandInfo_URI[];
  readonly directory: string;
  readonly user: User | undefined;
  readonly stallMs: number;
  readonly frameworksHome: string | undefined;
}

interface Source {
  readonly content: Readable;
  readonly mode: number;
}

export async function fetchAll(request: FetchRequest): Promise<void> {
  const destination = new Destination(request.directory);
  for (const { value, output_file, executable, extract = true } of request.uris) {
    try {
      const name = output_file || fileNameOf(value);
      if (name === "") throw new Error("it names no file; set output_file");
      const { content, mode } = await (isHttp(value) ? download : openLocal)(value, request);
      const path = await destination
        .addFile(name, content, executable ? mode | 0o755 : mode)
        .finally(() => content.destroy());
      if (extract && !executable) await unpack(path, destination);
    } catch (error) {
      throw new Error(`fetching ${withoutSecrets(value)} failed: ${describeError(error)}`);
    }
  }
}

async function download(uri: string, { stallMs }: FetchRequest): Promise<Source> {
  const response = await httpGet(new URL(uri), { timeout: stallMs });
  if (response.statusCode !== 200) throw new Error(`the server answered HTTP ${response.statusCode}`);
  return { content: response, mode: 0o644 };
}

async function openLocal(uri: string, { frameworksHome }: FetchRequest): Promise<Source> {
  const path = uri.replace(/^file:\/\/(?:localhost)?(?=\/)/, "");
  if (path.includes("://")) throw new Error("only paths, file:///, http:// and https:// are supported");
  const base = isAbsolute(path) ? "/" : frameworksHome;
  if (base === undefined) throw new Error("the path is relative, and the agent has no --frameworks_home");
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const file = await open(join(base, path), constants.O_RDONLY | constants.O_NONBLOCK);
  const stats = await file.stat();
  if (stats.isFile()) return { content: file.createReadStream(), mode: stats.mode };
  await file.close();
  throw new Error("it is not a regular file");
}
