import { expect, it } from "vitest";
import { TaskID } from "./generated/mesos.js";
import { decodeAs, encodeAs, MediaType, negotiate, parseContentType } from "./media.js";

it.each([
  [undefined, MediaType.json],
  ["*/*", MediaType.json],
  ["application/x-protobuf", MediaType.protobuf],
  ["application/x-protobuf, Application/*;q=0.1", MediaType.json],
  ["*/*, application/json; q=0.0", MediaType.protobuf],
  ["text/html", undefined],
  ["", undefined],
])("answers Accept: %s with %s", (accept, expected) => {
  expect(negotiate(accept)).toBe(expected);
});

it.each([
  ["Application/JSON; charset=utf-8", MediaType.json],
  ["application/x-protobuf", MediaType.protobuf],
  ["text/plain", undefined],
  [undefined, undefined],
])("reads Content-Type: %s as %s", (header, expected) => {
  expect(parseContentType(header)).toBe(expected);
});

it.each(Object.values(MediaType))("carries any text in %s", (mediaType) => {
  const id = { value: "é😀\udce9" };
  expect(decodeAs(mediaType, TaskID, encodeAs(mediaType, TaskID, id))).toEqual(id);
});

it("passes on the bytes of a JSON string that is not UTF-8", () => {
  const id = decodeAs(MediaType.json, TaskID, Buffer.from('{"value":"\xe9"}', "latin1"));
  expect([...encodeAs(MediaType.protobuf, TaskID, id)]).toEqual([0x0a, 1, 0xe9]);
});
