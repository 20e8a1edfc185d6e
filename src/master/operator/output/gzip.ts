import type { IncomingMessage } from "node:http";
import { finished } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";

export function acceptsGzip({ headers }: IncomingMessage): boolean {
  const codings = (headers["accept-encoding"] ?? "").toLowerCase().replace(/\s/g, "").split(",");
  const entryOf = (name: string) => codings.find((coding) => coding.split(";")[0] === name);
  const entry = entryOf("gzip") ?? entryOf("*");
  return entry !== undefined && !/;q=0(\.0*)?$/.test(entry);
}

/** Zips one piece at a time. It is not piped, so that a wait for it is not taken for a slow reader. */
export class Zipper {
  private readonly gzip = createGzip({ level: constants.Z_BEST_SPEED });
  private readonly output: Buffer[] = [];

  constructor(private readonly signal: AbortSignal) {
    this.gzip.on("data", (part: Buffer) => this.output.push(part));
  }

  async zip(piece: Buffer, isLast: boolean): Promise<Buffer> {
    if (isLast) await finished(this.gzip.end(piece), { signal: this.signal });
    else await new Promise((resolve) => this.gzip.write(piece, resolve));
    return Buffer.concat(this.output.splice(0));
  }
}
