/** The CRAM-MD5 exchange of RFC 2195, with which libprocess peers prove that they know a secret. */
import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";

export const CRAM_MD5 = "CRAM-MD5";

export function newChallenge(host: string): Buffer {
  const [first, second] = [0, 1].map(() => randomBytes(8).readBigUInt64BE());
  return Buffer.from(`<${first}.${second}@${host}>`);
}

export function answerChallenge(challenge: Uint8Array, principal: string, secret: string): Buffer {
  return Buffer.from(`${principal} ${createHmac("md5", secret).update(challenge).digest("hex")}`);
}

/** The principal whose secret the answer proves, if any. */
export function principalProvedBy(
  answer: Uint8Array,
  challenge: Uint8Array,
  secrets: ReadonlyMap<string, string>,
): string | undefined {
  const text = Buffer.from(answer).toString();
  const principal = text.slice(0, text.lastIndexOf(" "));
  const secret = secrets.get(principal);
  // An unknown principal costs the same work, so that timing does not tell which exist.
  const expected = answerChallenge(challenge, principal, secret ?? "");
  const isRight = expected.length === answer.length && timingSafeEqual(expected, answer);
  return isRight && secret !== undefined ? principal : undefined;
}
