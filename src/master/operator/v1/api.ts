/** `/api/v1`: validates a call, and passes it to its handler. */

import { missingFor } from "../../../cluster/index.js";
import { Response as Answer, Call, type Call_Type } from "../../../wire/generated/master.js";
import { encodeAs, MediaType } from "../../../wire/media.js";
import { acceptedMediaType, HttpError, readCall, respond } from "../../http/exchange.js";
import { enforce } from "../../security/gate.js";
import { CALL_RULES } from "../../security/rules.js";
import { Pieces } from "../output/pieces.js";
import { writeJson } from "../output/write-json.js";
import { writeProtobuf } from "../output/write-protobuf.js";
import type { Visit } from "../visit.js";
import { CALLS, type CallScope } from "./calls.js";

export async function serveCall(visit: Visit): Promise<Response> {
  const call = await readCall(visit.exchange, Call);
  const type = validatedType(call);
  const mediaType = acceptedMediaType(visit.exchange);
  enforce(visit.master, visit.exchange, CALL_RULES[type]);
  const handler = CALLS[type];
  if (!handler) {
    const supported = Object.keys(CALLS).join(", ");
    throw new HttpError(501, `This master does not support the call ${type}. It supports ${supported}.`);
  }
  return handler(scopeOf(visit, call, type, mediaType));
}

/** A call that takes arguments has them in the field of its own name. */
function validatedType(call: Call): Call_Type {
  const { type } = call;
  if (type === undefined)
    throw new HttpError(400, "'type' must be set to an operator call, such as GET_STATE or TEARDOWN");
  const field = Call.fields.find(({ name }) => name === type.toLowerCase());
  if (field) argumentsOf(call, type, field.name as keyof Call);
  return type;
}

function argumentsOf<Name extends keyof Call>(
  call: Call,
  type: Call_Type,
  name: Name,
): NonNullable<Call[Name]> {
  const value = call[name];
  if (value === undefined) throw new HttpError(400, missingFor(type, name));
  return value;
}

function scopeOf(visit: Visit, call: Call, type: Call_Type, mediaType: MediaType): CallScope {
  const write = mediaType === MediaType.json ? writeJson : writeProtobuf;
  const headers = { "Content-Type": mediaType };
  // Each call that has an answer shares its name with it.
  const typed = { type } as Answer;
  return {
    visit,
    mediaType,
    argumentsOf: (name) => argumentsOf(call, type, name),
    answer: (answer) =>
      respond(visit.exchange, 200, headers, encodeAs(mediaType, Answer, { ...typed, ...answer })),
    read: (read) =>
      visit.read(read, mediaType, (output, members) =>
        write(output, new Pieces<Answer>({ ...typed, ...members }), Answer),
      ),
  };
}
