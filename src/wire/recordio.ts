/** RecordIO, the framing of Mesos's event streams: a length in decimal, a newline, then that many bytes. */
import { ByteCollector } from "./bytes.js";
import { TooLargeError, WireError } from "./errors.js";

/** An operator stream starts with the state of the whole cluster in one record. */
export const MAX_RECORD_BYTES = 256 * 1024 * 1024;

/** The digits of the largest 64-bit length. It bounds a header padded with zeros. */
const MAX_HEADER_DIGITS = 20;

const NEWLINE = 0x0a;
const ZERO = 0x30;

export function frameRecord(bytes: Uint8Array): Uint8Array {
  const header = `${bytes.length}\n`;
  const record = Buffer.allocUnsafe(header.length + bytes.length);
  for (let at = 0; at < header.length; at++) record[at] = header.charCodeAt(at);
  record.set(bytes, header.length);
  return record;
}

export class RecordReader {
  private readonly record = new ByteCollector();
  private headerDigits = 0;
  private recordBytes = 0;
  private inHeader = true;
  private failure: WireError | undefined;

  constructor(private readonly maxRecordBytes = MAX_RECORD_BYTES) {}

  /** False where a stream that ended would have been cut short. */
  get isBetweenRecords(): boolean {
    return this.headerDigits === 0 && !this.failure;
  }

  /**
   * Returns the records that this chunk completes. Nothing can be read past a bad header: `push` throws
   * `WireError` from then on, once it has returned the good records that came before.
   */
  push(chunk: Uint8Array): Uint8Array[] {
    const records: Uint8Array[] = [];
    let at = 0;
    while (at < chunk.length && !this.failure) {
      if (this.inHeader) {
        this.failure = this.readHeaderByte(chunk[at++] ?? 0);
      } else {
        const part = chunk.subarray(at, at + this.recordBytes - this.record.length);
        this.record.append(part);
        at += part.length;
      }
      if (!this.inHeader && this.record.length === this.recordBytes) records.push(this.finishRecord());
    }
    if (this.failure && records.length === 0) throw this.failure;
    return records;
  }

  private readHeaderByte(byte: number): WireError | undefined {
    if (byte === NEWLINE && this.headerDigits > 0) {
      this.inHeader = false;
      return undefined;
    }
    const digit = byte - ZERO;
    if (digit < 0 || digit > 9 || ++this.headerDigits > MAX_HEADER_DIGITS) {
      return new WireError("Invalid RecordIO stream: a record must start with its length and a newline.");
    }
    this.recordBytes = this.recordBytes * 10 + digit;
    if (this.recordBytes <= this.maxRecordBytes) return undefined;
    return new TooLargeError(`A RecordIO record is larger than the limit of ${this.maxRecordBytes} bytes.`);
  }

  private finishRecord(): Uint8Array {
    this.inHeader = true;
    this.headerDigits = 0;
    this.recordBytes = 0;
    return this.record.take();
  }
}
