/** What waits for a connection's next write. Its parts are joined once, when their size is known. */
export class Outgoing {
  private readonly parts: { readonly head: string; readonly body: Uint8Array }[] = [];
  private bytes = 0;

  get length(): number {
    return this.bytes;
  }

  /** Each character of `head` is a byte. `body` must not change until it is taken. */
  add(head: string, body: Uint8Array): void {
    this.parts.push({ head, body });
    this.bytes += head.length + body.length;
  }

  take(): Buffer {
    const joined = Buffer.allocUnsafe(this.bytes);
    let at = 0;
    for (const { head, body } of this.parts) {
      at += joined.write(head, at, "latin1");
      joined.set(body, at);
      at += body.length;
    }
    this.clear();
    return joined;
  }

  clear(): void {
    // A list that was only dropped would keep its parts alive until the next full collection.
    this.parts.length = 0;
    this.bytes = 0;
  }
}
