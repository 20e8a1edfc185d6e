/** A URL's user, password, query and fragment can each be a credential. */
export function withoutSecrets(uri: string): string {
  return uri.replace(/^([\w+.-]+:\/\/)(?:[^/?#]*@|[^/:?#]*:(?!\d+(?:[/?#]|$)).*@)?([^?#]*).*/s, "$1$2");
}

export const isHttp = (uri: string) => /^https?:\/\//i.test(uri);

/** Empty if it names none. Mesos keeps a URL's query in the name, and so does not unpack a signed archive. */
export function fileNameOf(uri: string): string {
  const path = isHttp(uri) ? uri.replace(/^\w+:\/\/[^/?#]*|[?#].*/gs, "") : uri;
  return path.slice(path.lastIndexOf("/") + 1);
}
