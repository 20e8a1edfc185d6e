/** All that says what is shown is in the address, after the `#`, so that any view can be linked to. */
import { useEffect, useState } from "preact/hooks";
import { type Fields, queryOf } from "./api.js";

export interface Route {
  readonly page: string;
  readonly fields: Readonly<Record<string, string | undefined>>;
}

/** The ids that say what a page is about. */
export interface Subject {
  readonly id?: string;
  readonly framework?: string;
  readonly agent?: string;
  readonly run?: string;
  readonly role?: string;
}

function currentRoute(): Route {
  const [, page = "", query] = /^#?\/?([^?]*)(?:\?(.*))?$/s.exec(location.hash) ?? [];
  return { page, fields: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute(): Route {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const onChange = () => setHash(location.hash);
    onChange();
    addEventListener("hashchange", onChange);
    return () => removeEventListener("hashchange", onChange);
  }, []);
  return currentRoute();
}

export function addressOf(page: string, fields: Fields = {}): string {
  const query = String(queryOf(fields));
  return `#/${page}${query && `?${query}`}`;
}

/** This page's address with some fields changed. */
export function addressWith(changes: Fields): string {
  const { page, fields } = currentRoute();
  return addressOf(page, { ...fields, ...changes });
}

/** Leaves no step in the history, which typing would fill. */
export function adjust(changes: Fields): void {
  location.replace(addressWith(changes));
}
