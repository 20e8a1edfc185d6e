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

/** A disk whose cache is cold is read far sooner from end to end than in the order of the tree. */
const READ_BYTES = 256 * 1024;

const MAX_DEPTH = 16;
const MAX_KEY_BYTES = 1978;
const MAX_MAP_BYTES = 2 ** 40;

interface Pages {
  readonly file: number;
  readonly pageBytes: number;
  /** Those that are both in use and in the file. */
  readonly count: number;
}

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
  const pages = { file, pageBytes, count: Math.min(usedPages, Math.floor(fstatSync(file).size / pageBytes)) };
  return (
    entriesUnder(pages, countLeaves(pages), uint64(meta, META.root), depth) === uint64(meta, META.entries)
  );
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

/** By page, its entries if it is a whole leaf, and otherwise 0. Reading every page also finds a bad sector. */
function countLeaves(pages: Pages): Uint16Array {
  const { file, pageBytes, count } = pages;
  const leaves = new Uint16Array(count);
  const bytes = new DataView(new ArrayBuffer(READ_BYTES));
  for (let number = 0; number < count; number++) {
    const start = (number * pageBytes) % READ_BYTES;
    if (start === 0) readSync(file, bytes, 0, READ_BYTES, number * pageBytes);
    leaves[number] = nodesIn(pages, bytes, start, number, PAGE_FLAGS.leaf);
  }
  return leaves;
}

/**
 * NaN unless all of that part of the tree is whole. A leaf counts once, or one that is reached twice could hide another.
 * @param height 1 for a leaf.
 */
function entriesUnder(pages: Pages, leaves: Uint16Array, number: number, height: number): number {
  if (number >= pages.count) return Number.NaN;
  if (height === 1) {
    const entries = leaves[number] || Number.NaN;
    leaves[number] = 0;
    return entries;
  }
  const page = new DataView(new ArrayBuffer(pages.pageBytes));
  readSync(pages.file, page, 0, pages.pageBytes, number * pages.pageBytes);
  const children = nodesIn(pages, page, 0, number, PAGE_FLAGS.branch);
  let entries = children >= 2 ? 0 : Number.NaN;
  for (let index = 0; index < children && !Number.isNaN(entries); index++) {
    const node = nodeAt(page, 0, index);
    const child = page.getUint32(node, true) + page.getUint16(node + NODE.flags, true) * 2 ** 32;
    entries += entriesUnder(pages, leaves, child, height - 1);
  }
  return entries;
}

/** 0 unless the page at `start` is of this number and kind, and each of its nodes lies within it. */
function nodesIn(pages: Pages, bytes: DataView, start: number, number: number, kind: number): number {
  if (uint64(bytes, start + PAGE.number) !== number || bytes.getUint16(start + PAGE.flags, true) !== kind)
    return 0;
  const end = start + pages.pageBytes;
  const indexBytes = bytes.getUint16(start + PAGE.indexBytes, true);
  const offset = bytes.getUint16(start + PAGE.nodesStart, true);
  const nodesStart = start + PAGE.headerBytes + offset;
  if (indexBytes % 2 !== 0 || indexBytes > offset || nodesStart > end) return 0;
  for (let index = 0; index < indexBytes / 2; index++) {
    const node = nodeAt(bytes, start, index);
    if (node < nodesStart || node + NODE.headerBytes > end) return 0;
    const keyBytes = bytes.getUint16(node + NODE.keyBytes, true);
    const room = end - (node + NODE.headerBytes + keyBytes);
    if (keyBytes > MAX_KEY_BYTES || room < 0) return 0;
    if (kind === PAGE_FLAGS.leaf && (keyBytes === 0 || !holdsValue(pages, bytes, node, end - room, room)))
      return 0;
  }
  return indexBytes / 2;
}

function nodeAt(bytes: DataView, start: number, index: number): number {
  const body = start + PAGE.headerBytes;
  return body + bytes.getUint16(body + 2 * index, true);
}

function holdsValue(
  { pageBytes, count }: Pages,
  bytes: DataView,
  node: number,
  at: number,
  room: number,
): boolean {
  const size = bytes.getUint32(node + NODE.valueBytes, true);
  const flags = bytes.getUint16(node + NODE.flags, true);
  if (flags === 0) return size <= room;
  if (flags !== HAS_OWN_PAGES || REFERENCE_BYTES > room) return false;
  return uint64(bytes, at) * pageBytes + PAGE.headerBytes + size <= count * pageBytes;
}
