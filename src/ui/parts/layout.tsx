import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

interface HeadingProps {
  readonly title: string;
  /** What it is, above its name. */
  readonly kind?: string;
  readonly badges?: ComponentChildren;
  /** Its actions. */
  readonly children?: ComponentChildren;
}

export function Heading({ title, kind, badges, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · Holdfast`;
  }, [title]);
  return (
    <div class="heading">
      {kind && <p class="kind">{kind}</p>}
      <h1>{title}</h1>
      {badges}
      <div class="actions">{children}</div>
    </div>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Labels with their values. One without a value is left out. */
export function Facts({ of }: { of: Readonly<Record<string, ComponentChildren>> }) {
  return (
    <dl class="facts card">
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}
