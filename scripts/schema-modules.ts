/** Writes the TypeScript for a parsed schema: each message is an interface and a same-named description. */
import protobuf from "protobufjs";

type Definition = protobuf.Type | protobuf.Enum;

/** Every other package is named for its last part. */
const MODULE_NAMES: Readonly<Record<string, string>> = {
  "google.protobuf": "google",
  mesos: "acls",
  "mesos.scheduler": "scheduler-v0",
  "mesos.v1": "mesos",
};

const SCALAR_TYPES: Readonly<Record<string, string>> = {
  bool: "boolean",
  bytes: "Uint8Array",
  double: "number",
  int32: "number",
  int64: "schema.Int64",
  string: "string",
  uint32: "number",
  uint64: "schema.Int64",
};

/** Returns the text of each module by its file name. */
export function renderModules(root: protobuf.Root): Map<string, string> {
  const packages = new Map<string, Definition[]>();
  for (const definition of definitionsIn(root)) {
    const name = packageOf(definition);
    packages.set(name, [...(packages.get(name) ?? []), definition]);
  }
  const modules = new Map<string, string>();
  for (const [name, definitions] of packages) {
    const file = `${moduleOf(name)}.ts`;
    if (modules.has(file)) throw new Error(`Two packages map to ${file}. Add ${name} to MODULE_NAMES.`);
    modules.set(file, new ModuleWriter(name).render(definitions));
  }
  return modules;
}

function* definitionsIn(namespace: protobuf.NamespaceBase): Generator<Definition> {
  for (const child of namespace.nestedArray) {
    if (child instanceof protobuf.Type || child instanceof protobuf.Enum) yield child;
    if (child instanceof protobuf.Namespace) yield* definitionsIn(child);
  }
}

function fullName(object: protobuf.ReflectionObject): string {
  return object.fullName.slice(1);
}

function packageOf(definition: Definition): string {
  const { parent } = definition;
  if (parent instanceof protobuf.Type) return packageOf(parent);
  if (!parent?.parent) throw new Error(`${definition.name} needs a package.`);
  return fullName(parent);
}

function moduleOf(packageName: string): string {
  const lastPart = packageName.slice(packageName.lastIndexOf(".") + 1);
  return MODULE_NAMES[packageName] ?? lastPart.replaceAll("_", "-");
}

function localName(definition: Definition): string {
  return fullName(definition)
    .slice(packageOf(definition).length + 1)
    .replaceAll(".", "_");
}

function aliasOf(packageName: string): string {
  return packageName.replaceAll(".", "_");
}

function labelOf(field: protobuf.Field): string {
  if (field instanceof protobuf.MapField) {
    if (field.keyType !== "string") throw new Error(`${fullName(field)}: a map's keys must be strings.`);
    return "map";
  }
  if (field.repeated) return "repeated";
  return field.required ? "required" : "optional";
}

function renderEnum(definition: protobuf.Enum): string {
  const name = localName(definition);
  const union = Object.keys(definition.values).map((value) => `\n  | "${value}"`);
  const values = JSON.stringify({ ...definition.values });
  return [
    `export type ${name} =${union.join("")};`,
    `export const ${name}: schema.EnumType<${name}> = schema.enumType("${fullName(definition)}", ${values});`,
  ].join("\n");
}

class ModuleWriter {
  private readonly importedPackages = new Set<string>();

  constructor(private readonly packageName: string) {}

  render(definitions: readonly Definition[]): string {
    const blocks = definitions.map((definition) =>
      definition instanceof protobuf.Enum ? renderEnum(definition) : this.renderMessage(definition),
    );
    const head = [
      `// Package ${this.packageName}. Written by \`npm run generate\`: edit proto/ instead.`,
      `import * as schema from "../schema.js";`,
      ...[...this.importedPackages].map(
        (name) => `import * as ${aliasOf(name)} from "./${moduleOf(name)}.js";`,
      ),
    ];
    return `${[head.join("\n"), ...blocks].join("\n\n")}\n`;
  }

  private renderMessage(type: protobuf.Type): string {
    const name = localName(type);
    const fields = type.fieldsArray.toSorted((a, b) => a.id - b.id);
    return [
      `export interface ${name} {`,
      ...fields.map((field) => `  readonly ${this.renderProperty(field)};`),
      "}",
      `export const ${name}: schema.MessageType<${name}> = schema.messageType("${fullName(type)}", () => [`,
      ...fields.map((field) => `  { ${this.renderDescription(field)} },`),
      fields.some(({ resolvedType }) => resolvedType === type) ? "], true);" : "]);",
    ].join("\n");
  }

  private renderProperty(field: protobuf.Field): string {
    const type = field.resolvedType ? this.reference(field.resolvedType) : SCALAR_TYPES[field.type];
    if (type === undefined) {
      throw new Error(`${fullName(field)} is a ${field.type}. Use ${Object.keys(SCALAR_TYPES).join(", ")}.`);
    }
    const label = labelOf(field);
    if (label === "map") return `${field.name}?: ReadonlyMap<string, ${type}>`;
    if (label === "repeated") return `${field.name}?: readonly ${type}[]`;
    return `${field.name}${label === "required" ? "" : "?"}: ${type}`;
  }

  private renderDescription(field: protobuf.Field): string {
    const type = field.resolvedType ? this.reference(field.resolvedType) : `"${field.type}"`;
    const parts = [
      `name: "${field.name}"`,
      `number: ${field.id}`,
      `label: "${labelOf(field)}"`,
      `type: ${type}`,
    ];
    const declaredDefault: unknown = field.getOption("default");
    if (declaredDefault !== undefined) parts.push(`default: ${JSON.stringify(declaredDefault)}`);
    if (field.getOption("deprecated")) parts.push("deprecated: true");
    if (field.partOf) parts.push(`oneof: "${field.partOf.name}"`);
    return parts.join(", ");
  }

  private reference(definition: Definition): string {
    const home = packageOf(definition);
    if (home === this.packageName) return localName(definition);
    this.importedPackages.add(home);
    return `${aliasOf(home)}.${localName(definition)}`;
  }
}
