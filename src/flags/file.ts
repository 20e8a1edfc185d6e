import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readSync, statSync } from "node:fs";

/** Far above the largest ACL file, and stops `file:///dev/zero` from filling memory. */
export const MAX_FLAG_FILE_BYTES = 16 * 1024 * 1024;

const CHUNK_BYTES = 64 * 1024;

/**
 * The text of a flag's file, without what editors add: a byte-order mark and CRs.
 * It reads to the end instead of trusting the size, so a pipe such as `file:///dev/stdin` works.
 */
export function readFlagFile(path: string): string {
  const descriptor = openSync(path, "r");
  try {
    const chunks: Buffer[] = [];
    for (let totalBytes = 0; totalBytes <= MAX_FLAG_FILE_BYTES; ) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const readBytes = readSync(descriptor, chunk);
      if (readBytes === 0) return flagFileText(Buffer.concat(chunks));
      chunks.push(Buffer.from(chunk.subarray(0, readBytes)));
      totalBytes += readBytes;
    }
    throw new Error(`it is larger than ${MAX_FLAG_FILE_BYTES / 1024 / 1024} MB`);
  } finally {
    closeSync(descriptor);
  }
}

/** Whether users other than the file's owner and group can read or change it. */
export function isOpenToOthers(path: string): boolean {
  return ((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o006) !== 0;
}

export function flagFileText(content: Buffer): string {
  // UTF-16 without a byte-order mark is valid UTF-8, but for its NULs.
  if (!isUtf8(content) || content.includes(0)) throw new Error("it is not UTF-8 text; save it as UTF-8");
  return new TextDecoder().decode(content).replace(/\r\n?/g, "\n");
}

/** A flag may name a file with `file://` in front, or without. */
export function withoutFileScheme(text: string): string {
  return text.replace(/^file:\/\//, "");
}
