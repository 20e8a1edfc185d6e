/**
 * A script together with the bytecode that V8 made of it, so that a start compiles nothing. Node 20 has no such
 * cache of its own, and later ones keep only the functions that had run.
 */
import type { Script } from "node:vm";

// An import would run every lazy getter of these modules, and load what lies behind each.
const { readFileSync, writeFileSync } = process.getBuiltinModule("node:fs");
const vm = process.getBuiltinModule("node:vm");
const { crc32 } = process.getBuiltinModule("node:zlib");

const CHECKSUM_BYTES = 4;

function cachePathOf(path: string): string {
  return `${path}.cache`;
}

/** V8 compares only its own version and flags, and the length of the source. It would run any other mismatch. */
function checksumOf(source: Buffer, bytecode: Buffer): number {
  const { version, arch, platform } = process;
  return crc32(bytecode, crc32(source, crc32(`${version} ${platform} ${arch}`)));
}

/** For the build. It changes a flag of V8 meanwhile. */
export function writeCodeCache(path: string): void {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  const source = readFileSync(path);
  setFlagsFromString("--no-lazy");
  const script = new vm.Script(source.toString(), { filename: path });
  setFlagsFromString("--lazy");
  const bytecode = script.createCachedData();
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32BE(checksumOf(source, bytecode));
  writeFileSync(cachePathOf(path), Buffer.concat([checksum, bytecode]));
}

/** A cache that is missing, damaged, or made from another source or by another Node only makes this slower. */
export function loadScript(path: string): Script {
  const source = readFileSync(path);
  return new vm.Script(source.toString(), { filename: path, cachedData: bytecodeFor(source, path) });
}

function bytecodeFor(source: Buffer, path: string): Buffer | undefined {
  try {
    const cache = readFileSync(cachePathOf(path));
    const bytecode = cache.subarray(CHECKSUM_BYTES);
    return cache.readUInt32BE() === checksumOf(source, bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}
