import type { Writable } from 'node:stream';

/**
 * Has the writes of one tick leave in one system call. amqplib makes one for each message and each ack,
 * and the broker would wake for each of them too.
 */
export function coalesceWrites(socket: Writable): void {
  const write = socket.write.bind(socket);
  const uncork = (): void => socket.uncork();
  socket.write = (chunk: Buffer): boolean => {
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(uncork);
    }
    return write(chunk);
  };
}
