import { useState } from "preact/hooks";

const KEY = "holdfast-theme";
const THEMES = { system: "System theme", light: "Light theme", dark: "Dark theme" };

/** A browser that blocks storage throws. */
function stored(change?: string): string | undefined {
  try {
    if (change) localStorage.setItem(KEY, change);
    return localStorage.getItem(KEY) ?? undefined;
  } catch {
    return change;
  }
}

export function ThemePicker() {
  const [theme, setTheme] = useState(() => stored() ?? "system");
  document.documentElement.dataset.theme = theme;
  return (
    <select
      aria-label="Theme"
      value={theme}
      onChange={({ currentTarget }) => setTheme(stored(currentTarget.value) ?? "system")}
    >
      {Object.entries(THEMES).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}
