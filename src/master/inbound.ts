import type { Input } from "../cluster/index.js";
import { decode } from "../wire/protobuf.js";
import type { MessageType } from "../wire/schema.js";
import type { Message } from "../wire/server.js";

/** Decodes one kind of libprocess message into the core's input, or says why a driver's is refused. */
export type Reader = (message: Message) => Input | { readonly type: "driverError"; readonly message: string };

/** An entry for a table of readers by message name. */
export function reader<Body>(
  type: MessageType<Body>,
  read: (body: Body, message: Message) => ReturnType<Reader>,
): [string, Reader] {
  return [type.name, (message) => read(decode(type, message.body), message)];
}
