/** The end of a task's stdout or stderr, which grows as the task writes. */
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatCount } from "../../reports/format.js";
import type { LogFile, LogPiece, TaskAddress } from "../../reports/shapes.js";
import { get, queryOf } from "../api.js";
import { useLive } from "../live.js";
import { addressWith, useRoute } from "../route.js";
import { Empty } from "./layout.js";
import { Loaded } from "./loaded.js";

/** The most that one read gives. */
const PIECE_BYTES = 64 * 1024;
/** A browser lays out much more than this slowly. */
const MAX_PIECES = 16;
const FILES: readonly LogFile[] = ["stdout", "stderr"];

/** ECMA-48's control sequences, control strings and other escapes, and then any other control character. */
const ESCAPES =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: They are what it removes.
  /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])|[^\P{Cc}\t\n\r]/gu;

/** A stretch of the file. Each character of `bytes` is one byte. */
interface Stretch {
  readonly run: string;
  readonly start: number;
  readonly bytes: string;
}

export function Logs({ task }: { task: TaskAddress }) {
  const file = useRoute().fields.file === "stderr" ? "stderr" : "stdout";
  return (
    <>
      <nav class="tabs" aria-label="Log files">
        {FILES.map((name) => (
          <a key={name} href={addressWith({ file: name })} aria-current={name === file && "true"}>
            {name}
          </a>
        ))}
      </nav>
      <Log key={file} task={task} file={file} />
    </>
  );
}

function Log({ task, file }: { task: TaskAddress; file: LogFile }) {
  const [pieces, setPieces] = useState(1);
  const kept = useRef<{ pieces: number; stretch: Stretch } | undefined>(undefined);
  const live = useLive(String(pieces), async (signal) => {
    const read = async (offset: number): Promise<Stretch> => {
      const piece = await get<LogPiece>(`holdfast/logs?${queryOf({ ...task, file, offset })}`, signal);
      return { run: piece.run, start: piece.offset, bytes: atob(piece.data) };
    };
    const stretch = await readEnd(
      read,
      pieces * PIECE_BYTES,
      kept.current?.pieces === pieces ? kept.current.stretch : undefined,
    );
    kept.current = { pieces, stretch };
    return stretch;
  });
  return (
    <Loaded live={live}>
      {({ start, bytes }) => (
        <>
          {start > 0 && (
            <p class="notice">
              <span>
                The first {formatCount(start)} bytes are left out. <code>holdfast logs</code> prints them all.
              </span>
              {pieces < MAX_PIECES && (
                <button type="button" onClick={() => setPieces(pieces * 2)}>
                  Show more
                </button>
              )}
            </p>
          )}
          {bytes === "" ? <Empty>The file is empty.</Empty> : <Text file={file} bytes={bytes} />}
        </>
      )}
    </Loaded>
  );
}

const endOf = ({ start, bytes }: Stretch) => start + bytes.length;

/** The file's last `size` bytes. It reads on from `known`, unless the file is another, has shrunk or has run far ahead. */
async function readEnd(
  read: (offset: number) => Promise<Stretch>,
  size: number,
  known: Stretch | undefined,
): Promise<Stretch> {
  if (known) {
    const next = await read(endOf(known));
    if (next.run === known.run && next.start === endOf(known) && next.bytes.length < PIECE_BYTES) {
      const bytes = (known.bytes + next.bytes).slice(-size);
      return { run: next.run, start: endOf(next) - bytes.length, bytes };
    }
  }
  let stretch = await read(-size);
  for (let piece = stretch; piece.bytes.length === PIECE_BYTES && stretch.bytes.length < size; ) {
    piece = await read(endOf(stretch));
    stretch = { ...stretch, bytes: stretch.bytes + piece.bytes };
  }
  return stretch;
}

function Text({ file, bytes }: { file: LogFile; bytes: string }) {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const text = useMemo(
    () => new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))).replace(ESCAPES, ""),
    [bytes],
  );
  // It follows the end, unless the reader has scrolled away from it.
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const onScroll = () => {
    const { scrollTop = 0, clientHeight = 0, scrollHeight = 0 } = box.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
  };
  return (
    <pre
      ref={box}
      class="card log"
      role="log"
      aria-live="off"
      aria-label={file}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard must be able to scroll it.
      tabIndex={0}
      onScroll={onScroll}
    >
      {text}
    </pre>
  );
}
