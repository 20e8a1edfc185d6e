/**
 * Makes a function for each message type, when the type is first met. Such a function knows only the ordinary
 * case. On anything else it gives up, and an interpreter in the directory above starts again: what is allowed, and
 * what an error says, is decided there. Source text is made from the schema alone, never from a message.
 */
import type { Field, MessageType } from "../../schema.js";
import { FieldError } from "../field-error.js";
import { MAX_DEPTH } from "../limits.js";

/** False under `--disallow-code-generation-from-strings`, which leaves everything to the interpreters. */
export const CAN_COMPILE = ((): boolean => {
  try {
    return new Function("return true")();
  } catch {
    return false;
  }
})();

/** Made once, since nobody reads its stack. */
const UNUSUAL = new FieldError("is left to the interpreter.");

export function giveUp(): never {
  throw UNUSUAL;
}

/** Compiled code also gives up by failing one of the checks that it shares with the interpreters. */
export function unlessGivenUp(error: unknown): undefined {
  if (!(error instanceof FieldError)) throw error;
}

/** What the source of one function can refer to. Each method returns an expression. */
export interface Scope {
  constant(value: unknown): string;
  /** Calls an ordinary function. */
  call(helper: (...parameters: never[]) => unknown, ...expressions: string[]): string;
  /** The function of this same codec for another type. */
  functionFor(type: MessageType): string;
}

export interface Codec {
  /** For profiles and stack traces. */
  readonly name: string;
  /** The last one is `depth`, as the interpreters count it. */
  readonly parameters: string;
  bodyOf(type: MessageType, scope: Scope): string[];
}

/** Keeps one function for each type in the schema. */
export function compilerOf<Compiled>(codec: Codec): (type: MessageType) => Compiled {
  const functions = new Map<MessageType, Compiled>();
  return function compiledFor(type): Compiled {
    let compiled = functions.get(type);
    if (compiled === undefined) {
      compiled = compile<Compiled>(codec, type, compiledFor);
      functions.set(type, compiled);
    }
    return compiled;
  };
}

function compile<Compiled>(codec: Codec, type: MessageType, compiledFor: (type: MessageType) => Compiled) {
  const constants: unknown[] = [];
  const links = new Set<string>();
  const scope: Scope = {
    constant(value) {
      if (!constants.includes(value)) constants.push(value);
      return `constant${constants.indexOf(value)}`;
    },
    call: (helper, ...expressions) => `${scope.constant(helper)}(${expressions.join(", ")})`,
    functionFor(inner) {
      const link = `${scope.constant(inner)}Function`;
      links.add(link);
      // Most of the types that a message could hold never turn up.
      return `(${link} ??= ${scope.call(compiledFor, scope.constant(inner))})`;
    },
  };
  const countDepth = type.holdsItself ? `if (depth > ${MAX_DEPTH}) ${scope.call(giveUp)};` : "depth = 0;";
  const body = codec.bodyOf(type, scope);
  const source = [
    '"use strict";',
    ...constants.map((_, index) => `const constant${index} = constants[${index}];`),
    ...Array.from(links, (link) => `let ${link};`),
    // The parentheses have V8 compile it at once, rather than parse it twice.
    `return (function ${codec.name}_${type.name.replace(/\W/g, "_")}(${codec.parameters}) {`,
    countDepth,
    ...body,
    "});",
  ];
  return new Function("constants", source.join("\n"))(constants) as Compiled;
}

export function literal(text: string): string {
  return JSON.stringify(text);
}

export function member(object: string, { name }: Field): string {
  return `${object}[${literal(name)}]`;
}
