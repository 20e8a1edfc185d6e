import { expect, test } from "vitest";
import { basicPrincipal } from "./basic.js";

const CREDENTIALS = [
  new Map([
    ["öps", "a:b"],
    ["app", "old"],
  ]),
  new Map([["app", "new"]]),
];
const encoded = (text: string) => Buffer.from(text).toString("base64");

test.each([
  [`Basic ${encoded("öps:a:b")}`, "öps"],
  [`basic  ${encoded("öps:a:b")}`, "öps"],
  [`Basic ${encoded("app:old")}`, "app"],
  [`Basic ${encoded("app:new")}`, "app"],
  [`Basic ${encoded("öps:new")}`, undefined],
  [`Basic ${encoded("öps:")}`, undefined],
  [`Bearer ${encoded("öps:a:b")}`, undefined],
  [`Basic ${encoded("öps:a")}`, undefined],
  [`Basic ${encoded("öps")}`, undefined],
  [`Basic ${encoded("nobody:")}`, undefined],
  ["Basic !", undefined],
  [undefined, undefined],
])("the header %s proves %s", (header, principal) => {
  expect(basicPrincipal(header, CREDENTIALS)).toBe(principal);
});
