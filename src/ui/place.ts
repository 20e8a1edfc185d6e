/** Back returns to where the reader was. The browser cannot do that itself, since the rows come after the page. */

let restoring: ResizeObserver | undefined;

function remember(): void {
  if (!restoring) history.replaceState({ top: scrollY }, "");
}

function stopRestoring(): void {
  restoring?.disconnect();
  restoring = undefined;
}

/** Returns false for an address that was not visited before. */
export function restorePlace(): boolean {
  stopRestoring();
  const top: unknown = history.state?.top;
  if (typeof top !== "number") return false;
  restoring = new ResizeObserver(() => {
    scrollTo(0, top);
    if (scrollY >= top - 1 && !document.querySelector("[aria-busy=true]")) stopRestoring();
  });
  restoring.observe(document.body);
  return true;
}

history.scrollRestoration = "manual";
for (const type of ["wheel", "pointerdown", "keydown"])
  addEventListener(type, stopRestoring, { passive: true });
for (const type of ["click", "scrollend"]) addEventListener(type, remember, { capture: true });
