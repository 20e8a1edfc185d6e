/**
 * Follows every pointer in LMDB's file with plain reads, which no damage can make fatal. That spares a start the
 * probe's process. It knows only the file that this program writes on a 64-bit, little-endian machine, and
 * condemns nothing: whatever it cannot vouch for is left to the probe.
 */
import { fstatSync, readSync } from "node:fs";

const PAGE = { number: 0, flags: 18, indexBytes: 20, nodesStart: 22, headerBytes: 24 } as const;
const PAGE_FLAGS = { branch: 1, leaf: 2, meta: 8 } as const;

/** From the start of each of the first two pages. */
const META = {
  magic: 24,
  version: 28,
  mapAddress: 32,
  mapBytes: 40,
  pageBytes: 48,
  fileFlags: 52,
  treeFlags: 100,
  depth: 102,
  entries: 128,
  root: 136,
  lastPage: 144,
  transaction: 152,
  bytes: 160,
} as const;
const ORDINARY = { magic: 0xbeefc0de, version: 2, fileFlags: 8, pageSizes: [4096, 8192, 16_384] };

/** A branch's node has a page number in place of the size and the flags. */
const NODE = { valueBytes: 0, flags: 4, keyBytes: 6, headerBytes: 8 } as const;
/** The value has pages of its own, and the node has only a reference to them. */
const HAS_OWN_PAGES = 1;
const REFERENCE_BYTES = 24;

const MAX_DEPTH = 16;
const MAX_KEY_BYTES = 1978;
const MAX_MAP_BYTES = 2 ** 40;

/** Whether LMDB can open this file and read all its records without leaving it. Nothing may be writing to it. */
export function isPlainlyWhole(file: number): boolean {
  const first = readMeta(file, 0);
  const pageBytes = first?.getUint32(META.pageBytes, true) ?? 0;
  const second = ORDINARY.pageSizes.includes(pageBytes) ? readMeta(file, pageBytes) : undefined;
  if (!first || second?.getUint32(META.pageBytes, true) !== pageBytes) return false;
  // Commits take turns at the two, and the first has the even ones.
  const [even, odd] = [uint64(first, META.transaction), uint64(second, META.transaction)];
  if (even % 2 !== 0 || Math.abs(even - odd) !== 1) return false;
  const meta = even > odd ? first : second;

  const usedPages = uint64(meta, META.lastPage) + 1;
  const depth = meta.getUint16(META.depth, true);
  if (usedPages * pageBytes > uint64(meta, META.mapBytes) || depth < 1 || depth > MAX_DEPTH) return false;
  const walk = new Walk(file, pageBytes, Math.min(usedPages, Math.floor(fstatSync(file).size / pageBytes)));
  return walk.isWhole(uint64(meta, META.root), depth) && walk.entries === uint64(meta, META.entries);
}

function readMeta(file: number, position: number): DataView | undefined {
  const meta = new DataView(new ArrayBuffer(META.bytes));
  const isOrdinary =
    readSync(file, meta, 0, META.bytes, position) === META.bytes &&
    meta.getUint16(PAGE.flags, true) === PAGE_FLAGS.meta &&
    meta.getUint32(META.magic, true) === ORDINARY.magic &&
    meta.getUint32(META.version, true) === ORDINARY.version &&
    meta.getUint16(META.fileFlags, true) === ORDINARY.fileFlags &&
    meta.getUint16(META.treeFlags, true) === 0 &&
    uint64(meta, META.mapAddress) === 0 &&
    uint64(meta, META.mapBytes) <= MAX_MAP_BYTES;
  return isOrdinary ? meta : undefined;
}

function uint64(view: DataView, at: number): number {
  return view.getUint32(at, true) + view.getUint32(at + 4, true) * 2 ** 32;
}

class Walk {
  entries = 0;
  /** One for each level of the tree. */
  private readonly pages: DataView[] = [];
  /** A page that is reached twice would hide another, and leave the count of entries as it was. */
  private readonly isSeen: Uint8Array;

  constructor(
    private readonly file: number,
    private readonly pageBytes: number,
    private readonly pageCount: number,
  ) {
    this.isSeen = new Uint8Array(pageCount);
  }

  /** @param height 1 for a leaf. */
  isWhole(number: number, height: number): boolean {
    const page = this.read(number, height);
    if (!page) return false;
    const indexEnd = PAGE.headerBytes + page.getUint16(PAGE.indexBytes, true);
    const nodesStart = PAGE.headerBytes + page.getUint16(PAGE.nodesStart, true);
    const count = (indexEnd - PAGE.headerBytes) / 2;
    if (!Number.isInteger(count) || count < (height === 1 ? 1 : 2)) return false;
    if (indexEnd > nodesStart || nodesStart > this.pageBytes) return false;
    for (let at = PAGE.headerBytes; at < indexEnd; at += 2) {
      const node = PAGE.headerBytes + page.getUint16(at, true);
      if (node < nodesStart || node + NODE.headerBytes > this.pageBytes) return false;
      const keyBytes = page.getUint16(node + NODE.keyBytes, true);
      const keyEnd = node + NODE.headerBytes + keyBytes;
      if (keyBytes > MAX_KEY_BYTES || keyEnd > this.pageBytes) return false;
      const size = page.getUint32(node + NODE.valueBytes, true);
      const flags = page.getUint16(node + NODE.flags, true);
      const isWhole =
        height === 1
          ? keyBytes > 0 && this.holdsValue(page, keyEnd, size, flags)
          : this.isWhole(size + flags * 2 ** 32, height - 1);
      if (!isWhole) return false;
    }
    if (height === 1) this.entries += count;
    return true;
  }

  private read(number: number, height: number): DataView | undefined {
    if (this.isSeen[number] !== 0) return undefined;
    this.isSeen[number] = 1;
    const { file, pageBytes, pages } = this;
    const page = pages[height] ?? new DataView(new ArrayBuffer(pageBytes));
    pages[height] = page;
    const isRight =
      readSync(file, page, 0, pageBytes, number * pageBytes) === pageBytes &&
      uint64(page, PAGE.number) === number &&
      page.getUint16(PAGE.flags, true) === (height === 1 ? PAGE_FLAGS.leaf : PAGE_FLAGS.branch);
    return isRight ? page : undefined;
  }

  private holdsValue(page: DataView, at: number, size: number, flags: number): boolean {
    const { file, pageBytes } = this;
    if (flags === 0) return at + size <= pageBytes;
    if (flags !== HAS_OWN_PAGES || at + REFERENCE_BYTES > pageBytes) return false;
    const start = uint64(page, at) * pageBytes;
    const end = start + PAGE.headerBytes + size;
    if (end > this.pageCount * pageBytes) return false;
    // A bad sector is an error here, and a signal in a map.
    const part = Buffer.allocUnsafe(pageBytes);
    for (let position = start; position < end; position += pageBytes)
      readSync(file, part, 0, pageBytes, position);
    return true;
  }
}
