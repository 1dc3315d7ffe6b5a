import type { Output } from './screen';

interface TerminalHandle {
  fd: number;
  setBlocking(blocking: boolean): void;
}

/**
 * Node writes to a terminal synchronously, so Ctrl-S or a hung SSH session would stop the event loop, and every probe
 * with it. This has it queue the output, as it does for a pipe. Node has no public way to ask for that.
 */
export function nonBlocking<Stream extends Output & { fd: number }>(stream: Stream): Stream {
  const { _handle: handle } = stream as { _handle?: TerminalHandle };
  // libuv opens the terminal anew when it may. If it could not, the mode is shared with the shell, and must stay.
  if (stream.isTTY && handle && handle.fd !== stream.fd) handle.setBlocking(false);
  return stream;
}
