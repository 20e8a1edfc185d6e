import type { Input } from "../cluster/index.js";
import type { MessageType } from "../wire/schema.js";
import type { Message } from "../wire/server.js";

/** The core's input, or why a driver's message is refused. */
export type Reading = Input | { readonly type: "driverError"; readonly message: string };

/** For one kind of libprocess message. */
export interface Reader<Body = unknown> {
  readonly type: MessageType<Body>;
  read(body: Body, message: Message): Reading;
}

/** An entry for a table of readers by message name. */
export function reader<Body>(type: MessageType<Body>, read: Reader<Body>["read"]): [string, Reader] {
  return [type.name, { type, read }];
}
