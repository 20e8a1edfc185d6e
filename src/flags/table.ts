import type { ValueType } from "./values.js";

interface Named {
  /** As Mesos spells it, without the dashes: `work_dir`. */
  readonly name: string;
  /** An older name that still works. */
  readonly alias?: string;
}

/** A flag that is honoured. `T` is what it puts in the configuration. */
export interface Setting<T> extends Named {
  readonly kind: "setting";
  readonly type: ValueType<T>;
  readonly help: string;
  /** The default, spelled as a user would. */
  readonly default?: string;
  readonly required?: boolean;
  /** Mesos starts with it set to nothing, as Compose files leave it, and that is as good as not giving it. */
  readonly mayBeEmpty?: boolean;
  /** A variable to read when the flag is not given, in place of `MESOS_<NAME>`, or after it. */
  readonly variables?: readonly string[];
}

/** A Mesos flag that is not honoured: accepted with a notice, or refused. */
export interface Unsupported extends Named {
  readonly kind: "ignored" | "refused";
  /** Follows a colon: "the registry is always kept in --work_dir". */
  readonly reason: string;
  readonly isSwitch?: boolean;
  /** Values that ask for nothing, and so do not stop the start. For a switch, `false` unless given. */
  readonly harmless?: readonly string[];
}

export type Settings = Readonly<Record<string, Setting<unknown>>>;

export interface FlagTable<S extends Settings = Settings> {
  /** Keyed by the name that each value has in the configuration. */
  readonly settings: S;
  readonly unsupported?: readonly Unsupported[];
  /** Adds to the configuration what only variables can set. */
  readonly readVariables?: (env: Environment, notices: string[]) => object;
  /** The prefix of the variables that stand in for flags. `MESOS_` unless given; `false` for none. */
  readonly variablePrefix?: string | false;
}

export type ValuesOf<S extends Settings> = {
  readonly [Key in keyof S]: S[Key] extends Setting<infer T> ? T : never;
};

type VariablesOf<Table> = Table extends { readVariables(...args: never[]): infer Values } ? Values : unknown;

/** The configuration that a table describes. */
export type ConfigOf<Table extends FlagTable> = ValuesOf<Table["settings"]> &
  VariablesOf<Table> & {
    /** The text of every honoured flag that has a value, by its name, as `/state` shows it. */
    readonly flags: Readonly<Record<string, string>>;
  };

type SettingOptions = Pick<Setting<unknown>, "alias" | "variables" | "mayBeEmpty">;
type UnsupportedOptions = Pick<Unsupported, "alias" | "isSwitch" | "harmless">;

/** A flag with a default. */
export function flag<T>(
  name: string,
  type: ValueType<T>,
  defaultText: string,
  help: string,
  options?: SettingOptions,
): Setting<T> {
  return { kind: "setting", name, type, default: defaultText, help, ...options };
}

/** A flag that is `undefined` unless given. */
export function optional<T>(
  name: string,
  type: ValueType<T>,
  help: string,
  options?: SettingOptions,
): Setting<T | undefined> {
  return { kind: "setting", name, type, help, ...options };
}

export function required<T>(
  name: string,
  type: ValueType<T>,
  help: string,
  options?: SettingOptions,
): Setting<T> {
  return { kind: "setting", name, type, help, required: true, ...options };
}

/** A flag that has no meaning here. */
export function ignored(name: string, reason: string, options?: UnsupportedOptions): Unsupported {
  return { kind: "ignored", name, reason, ...options };
}

/** A flag that it would be unsafe or misleading to start without. */
export function refused(name: string, reason: string, options?: UnsupportedOptions): Unsupported {
  return { kind: "refused", name, reason, ...options };
}

export type Flag = Setting<unknown> | Unsupported;

export function flagsOf(table: FlagTable): readonly Flag[] {
  return [...Object.values(table.settings), ...(table.unsupported ?? [])];
}

export function isSwitch(entry: Flag): boolean {
  return (entry.kind === "setting" ? entry.type.isSwitch : entry.isSwitch) ?? false;
}

export type Environment = Readonly<Record<string, string | undefined>>;
