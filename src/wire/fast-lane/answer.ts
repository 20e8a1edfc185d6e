import { STATUS_CODES } from "node:http";

/** The whole response to a plain request. */
export interface Answer {
  readonly status: number;
  readonly text?: string;
}

/** For a libprocess message, whose sender does not read it. */
export const MESSAGE_ACCEPTED = "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n";

export const TIMED_OUT = "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

let date = { second: 0, text: "" };

/** As Node's server would write it. */
export function formatAnswer({ status, text }: Answer): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== date.second) date = { second, text: new Date(second * 1000).toUTCString() };
  const content =
    text === undefined
      ? "Content-Length: 0"
      : `Content-Type: text/plain; charset=utf-8\r\nContent-Length: ${Buffer.byteLength(text)}`;
  return `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${content}\r\nDate: ${date.text}\r\nConnection: keep-alive\r\n\r\n${text ?? ""}`;
}
