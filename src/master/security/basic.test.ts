import { expect, test } from "vitest";
import { basicPrincipal } from "./basic.js";

const CREDENTIALS = new Map([["öps", "a:b"]]);
const encoded = (text: string) => Buffer.from(text).toString("base64");

test.each([
  [`Basic ${encoded("öps:a:b")}`, "öps"],
  [`basic  ${encoded("öps:a:b")}`, "öps"],
  [`Bearer ${encoded("öps:a:b")}`, undefined],
  [`Basic ${encoded("öps:a")}`, undefined],
  [`Basic ${encoded("öps")}`, undefined],
  [`Basic ${encoded("nobody:")}`, undefined],
  ["Basic !", undefined],
  [undefined, undefined],
])("the header %s proves %s", (header, principal) => {
  expect(basicPrincipal(header, CREDENTIALS)).toBe(principal);
});
