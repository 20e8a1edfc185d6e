/** Leads from a script's names for things, such as `a1`, to the ids that a master gave them, and back. */

const UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const MADE_BY_MASTER = new RegExp(`${UUID}(?:-[SO]?\\d+)?|127\\.0\\.0\\.1:\\d+`, "g");

/** Stands for anything of an earlier case on the same master. */
export const FORMER = "(former)";

export class Names {
  private readonly ids = new Map<string, string>();
  private readonly names = new Map<string, string>();

  bind(name: string, id: string): void {
    this.ids.set(name, id);
    if ((this.names.get(id) ?? FORMER) === FORMER) this.names.set(id, name);
  }

  /** A name that is bound to nothing is an id as it stands. */
  idOf(name: string): string {
    return this.ids.get(name) ?? name;
  }

  within(text: string): string {
    return this.names.get(text) ?? text.replace(MADE_BY_MASTER, (id) => this.names.get(id) ?? kindOf(id));
  }

  endCase(): void {
    this.ids.clear();
    for (const id of this.names.keys()) {
      if (id.startsWith("127.")) this.names.delete(id);
      else this.names.set(id, FORMER);
    }
  }
}

function kindOf(id: string): string {
  if (id.startsWith("127.")) return "ADDRESS";
  return /-O\d+$/.test(id) ? "OFFER" : "ID";
}
