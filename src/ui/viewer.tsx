/** Who is looking, and what they may do and see. */
import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Viewer, ViewerAction } from "../reports/shapes.js";
import { explainHidden } from "../reports/words/operators.js";
import { get, signOut } from "./api.js";
import { refresh, useReport } from "./live.js";
import { announce } from "./parts/announcement.js";

export const ViewerContext = createContext<Viewer | undefined>(undefined);

export function useMay(): readonly ViewerAction[] {
  return useContext(ViewerContext)?.may ?? [];
}

export function useMayFor(framework_id: string): readonly ViewerAction[] {
  return useReport<Viewer>("viewer", { framework_id }).data?.may ?? [];
}

/** The usual words for an empty list, unless the ACLs may have made it so. */
export function UnlessHidden({
  list,
  children,
}: {
  list: Viewer["hidden"][number];
  children: ComponentChildren;
}) {
  const viewer = useContext(ViewerContext);
  return <>{(viewer && explainHidden(viewer, list)) ?? children}</>;
}

export function Account({ onSignedOut }: { onSignedOut(): void }) {
  const viewer = useContext(ViewerContext);
  const fail = (error: Error) => announce(error.message, "bad");
  if (viewer?.principal !== undefined) {
    return (
      <span class="account">
        <span>
          Signed in as <strong>{viewer.principal}</strong>
        </span>
        <button type="button" onClick={() => signOut().then(onSignedOut, fail)}>
          Sign out
        </button>
      </span>
    );
  }
  if (!viewer?.must_sign_in) return null;
  return (
    <button type="button" onClick={() => get("holdfast/sign-in").then(refresh, fail)}>
      Sign in
    </button>
  );
}
