import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { RequestError } from "../api.js";
import { refresh } from "../live.js";
import { announce } from "./announcement.js";

interface ActionProps {
  readonly label: string;
  readonly question: string;
  readonly warning: string;
  /** What to say once it is done. */
  readonly success: string;
  readonly isHarmless?: boolean;
  run(): Promise<void>;
}

interface Asked {
  readonly props: ActionProps;
  readonly key: symbol;
}

/** A button that changes the cluster, once its dialog is confirmed. */
export function Action(props: ActionProps) {
  // The dialog acts on what it first showed, whatever an update puts in the button's place.
  const [asked, setAsked] = useState<Asked | undefined>(undefined);
  // A dialog reports its closing late, when the button may have opened the next one.
  const forget = () => setAsked((latest) => (latest === asked ? undefined : latest));
  return (
    <>
      <button type="button" onClick={() => setAsked({ props, key: Symbol() })}>
        {props.label}…
      </button>
      {asked && <Confirmation key={asked.key} action={asked.props} onClose={forget} />}
    </>
  );
}

function Confirmation({ action, onClose }: { action: ActionProps; onClose(): void }) {
  const { label, question, warning, success, isHarmless, run } = action;
  const dialog = useRef<HTMLDialogElement>(null);
  const [titleId, [isBusy, setBusy], [failure, setFailure]] = [useId(), useState(false), useState("")];
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const confirm = async () => {
    if (isBusy) return;
    setBusy(true);
    setFailure("");
    try {
      await run();
      announce(success);
      dialog.current?.close();
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      setFailure(`${error.message}${error.status === undefined ? " The change may have been made." : ""}`);
    } finally {
      setBusy(false);
      refresh();
    }
  };
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <h2 id={titleId}>{question}</h2>
      <p>{warning}</p>
      {failure && (
        <p class="notice bad" role="alert">
          {failure}
        </p>
      )}
      <div class="actions">
        {/* It comes first, and so has the focus: a stray Enter changes nothing. */}
        <button type="button" onClick={() => dialog.current?.close()}>
          {/* What has been sent cannot be called back. */}
          {isBusy || failure ? "Close" : "Cancel"}
        </button>
        <button
          type="button"
          class={isHarmless ? "primary" : "danger"}
          aria-disabled={isBusy}
          onClick={confirm}
        >
          {isBusy ? "Under way…" : label}
        </button>
      </div>
    </dialog>
  );
}
