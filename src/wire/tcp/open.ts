/** Opens channels: on bare handles where that can be done, and otherwise on sockets. */
import { isIPv4, type Server, type Socket } from "node:net";
import { getSystemErrorName } from "node:util";
import { Attempt, dial, type Target } from "../tls/dial.js";
import type { Tls } from "../tls/tls.js";
import { type Binding, ownBinding, takeHandles } from "./binding.js";
import type { Channel } from "./channel.js";
import { HandleChannel } from "./handle-channel.js";
import { SocketChannel } from "./socket-channel.js";

/** Exactly one is called, and never from inside `connectChannel` or `giveUp`. */
export interface ConnectHandlers {
  onOpen(channel: Channel): void;
  onFailure(error: Error): void;
}

export interface Connecting {
  /** Only until a handler has been called. The connection may open all the same. */
  giveUp(reason: string): void;
}

export function connectChannel(target: Target, tls: Tls | undefined, handlers: ConnectHandlers): Connecting {
  const binding = ownBinding();
  if (binding && !tls && isIPv4(target.host)) return connectHandle(binding, target, handlers);
  const attempt = new Attempt();
  dial(target, tls, attempt).then(
    ({ stream, tcp }) => handlers.onOpen(new SocketChannel(stream, tcp)),
    (error: Error) => handlers.onFailure(error),
  );
  return attempt;
}

function connectHandle(binding: Binding, { host, port }: Target, handlers: ConnectHandlers): Connecting {
  const handle = new binding.TCP(binding.constants.SOCKET);
  let isOver = false;
  const giveUp = (reason: string) => {
    if (isOver) return;
    isOver = true;
    handle.close(() => handlers.onFailure(new Error(reason)));
  };
  const request = new binding.TCPConnectWrap();
  request.oncomplete = (status) => {
    if (status < 0) giveUp(`connect ${getSystemErrorName(status)} ${host}:${port}`);
    if (isOver) return;
    isOver = true;
    handlers.onOpen(new HandleChannel(binding, handle));
  };
  const status = handle.connect(request, host, port);
  if (status < 0) request.oncomplete(status);
  return { giveUp };
}

/** Makes a channel of every connection that the server would announce. */
export function acceptChannels(server: Server, hasTls: boolean, onChannel: (channel: Channel) => void): void {
  server.on("connection", (socket: Socket) => onChannel(new SocketChannel(socket)));
  const binding = ownBinding();
  if (!binding || hasTls) return;
  server.on("listening", () =>
    takeHandles(server, (handle) => onChannel(new HandleChannel(binding, handle))),
  );
}
