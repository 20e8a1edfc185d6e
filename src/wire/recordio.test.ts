import fc from "fast-check";
import { expect, it } from "vitest";
import { TooLargeError, WireError } from "./errors.js";
import { frameRecord, RecordReader } from "./recordio.js";
import { arbitraryDamage, chunked, fuzzRuns, unlessRefused } from "./testing/arbitraries.js";

const records = fc.array(fc.uint8Array({ maxLength: 120, size: "max" }));
const chunkSizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 });

function readAll(chunks: readonly Uint8Array[]): Uint8Array[] {
  const reader = new RecordReader();
  return chunks
    .flatMap((chunk) => unlessRefused(() => reader.push(chunk)) ?? [])
    .map((bytes) => Uint8Array.from(bytes));
}

it("frames a record with its length in bytes and nothing after it", () => {
  expect(Buffer.from(frameRecord(Buffer.from("é"))).toString()).toBe("2\né");
});

it("reads the same records under any chunking", () => {
  const property = fc.property(records, chunkSizes, (sent, sizes) => {
    expect(readAll(chunked(Buffer.concat(sent.map(frameRecord)), sizes))).toEqual(sent);
  });
  fc.assert(property, fuzzRuns(300));
});

it("reads a damaged stream the same way under any chunking", () => {
  const damage = arbitraryDamage(["\n", "-1\n", "0", "9".repeat(30)]);
  const property = fc.property(records, damage, chunkSizes, (sent, spoil, sizes) => {
    const stream = spoil(Buffer.concat(sent.map(frameRecord)));
    expect(readAll(chunked(stream, sizes))).toEqual(readAll([stream]));
  });
  fc.assert(property, fuzzRuns(500));
});

it.each(["\n", "x\n", "-1\n", "1.0\n", "0".repeat(21)])("stops for good at the header %j", (header) => {
  const reader = new RecordReader();
  expect(() => reader.push(Buffer.from(header))).toThrow(WireError);
  expect(() => reader.push(Buffer.from("1\na"))).toThrow(WireError);
});

it("refuses a record that is too large from its header alone", () => {
  expect(() => new RecordReader(100).push(Buffer.from("101"))).toThrow(TooLargeError);
});

it("tells whether the stream stands between records", () => {
  const reader = new RecordReader();
  const states = ["1", "\n", "a"].map((text) => {
    reader.push(Buffer.from(text));
    return reader.isBetweenRecords;
  });
  expect(states).toEqual([false, false, true]);
});
