import { expect, test } from "vitest";
import { isFromForeignPage } from "./origin.js";

const OWN = { hostname: "master.example", trustedOrigins: ["http://dashboard.example"] };
const BROWSER = "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0";
const from = (origin: string, host: string, site?: string) => ({ origin, host, "sec-fetch-site": site });

test.each([
  ["curl, by any name", "POST", { host: "mesos.corp", "user-agent": "curl/8" }],
  ["PowerShell", "GET", { "user-agent": "Mozilla/5.0 (Windows NT 10.0) WindowsPowerShell/5.1" }],
  ["a script that poses as a browser", "POST", { "user-agent": BROWSER }],
  ["the master's page, by address", "POST", from("http://10.0.0.5:5050", "10.0.0.5:5050")],
  ["the master's page, by name", "POST", from("http://master.example:5050", "Master.Example:5050")],
  ["the master's page, through a tunnel", "GET", { host: "localhost:8080", "sec-fetch-site": "same-origin" }],
  ["a page behind an HTTPS proxy", "POST", from("https://mesos.corp", "10.0.0.5:5050", "same-origin")],
  ["a trusted page", "POST", from("http://dashboard.example", "10.0.0.5:5050", "cross-site")],
])("%s is let through", (_who, method, headers) => {
  expect(isFromForeignPage(method, headers, OWN)).toBe(false);
});

test.each([
  ["a form on another site", "POST", from("https://other.example", "10.0.0.5:5050")],
  ["a form on another port", "POST", from("http://10.0.0.5:8080", "10.0.0.5:5050")],
  ["a form on a sibling site", "POST", from("https://wiki.corp", "mesos.corp", "same-site")],
  ["a form that hides its origin", "POST", from("null", "10.0.0.5:5050")],
  ["a page on a rebound name", "POST", from("http://other.example:5050", "other.example:5050")],
  ["an image over plain HTTP", "GET", { host: "10.0.0.5:5050", "user-agent": BROWSER }],
  ["a HEAD over plain HTTP", "HEAD", { host: "10.0.0.5:5050", "user-agent": BROWSER }],
  ["a typed address, which may have been redirected", "GET", { host: "localhost", "sec-fetch-site": "none" }],
])("%s is foreign", (_who, method, headers) => {
  expect(isFromForeignPage(method, headers, OWN)).toBe(true);
});
