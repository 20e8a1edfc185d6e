import { expect, it } from "vitest";
import { WireError } from "./errors.js";
import { formatUuid, isUuid, parseUuid } from "./uuid.js";

const TEXT = "65e24eef-4ffc-406d-a10d-430ba749302e";

it("turns a UUID into its bytes and back", () => {
  expect(Buffer.from(parseUuid(TEXT.toUpperCase())).toString("base64")).toBe("ZeJO70/8QG2hDUMLp0kwLg==");
  expect(formatUuid(parseUuid(TEXT))).toBe(TEXT);
});

it("takes only 16 bytes of a known version for a UUID", () => {
  expect(isUuid(parseUuid(TEXT))).toBe(true);
  expect(isUuid(parseUuid(TEXT).subarray(0, 15))).toBe(false);
  expect(isUuid(new Uint8Array(16))).toBe(false);
  expect(isUuid(parseUuid(TEXT.replace("-406d", "-706d")))).toBe(false);
});

it("refuses text of another shape, but shows any bytes", () => {
  expect(() => parseUuid(TEXT.slice(1))).toThrow(WireError);
  expect(formatUuid(Uint8Array.of(1, 255))).toBe("01ff");
});
