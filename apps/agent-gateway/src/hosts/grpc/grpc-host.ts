import { Client, type ClientOptions, type ServiceError } from '@grpc/grpc-js';
import { systemClock } from '#clock';
import type { Task } from '#sdk';
import { maxAnswerBytes, settle } from '../answer.js';
import type { Host } from '../host.js';
import { readEndpoint } from './endpoint.js';
import { answerOf, requestOf, RUN, type RunResponse } from './messages.js';
import { fixedMetadata, metadataFor } from './metadata.js';
import { failureOf } from './status.js';

const CHANNEL_OPTIONS: ClientOptions = {
  // Calls fail at once between two tries to connect, which by default grow to two minutes apart.
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 1000,
  // Finds a server that vanished during a long call. Servers hang up on those who ping more often.
  'grpc.keepalive_time_ms': 6 * 60_000,
  // Neither a proxy variable nor a DNS record has a say in what is called, or how often.
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
};

/** `kind: Grpc`: calls `AgentService.Run` for each attempt, over one channel that opens with the first. */
export const host: Host = (keys, site) => {
  const { name, limits, variables } = site;
  const { address, credentials, options } = readEndpoint(keys, site);
  const fixed = keys.optional('metadata', (field) => fixedMetadata(field, variables)) ?? {};
  let client: Client | undefined;

  function call(input: unknown, task: Task): Promise<RunResponse> {
    const { signal, timeoutMs } = task;
    signal.throwIfAborted();
    const channel = (client ??= new Client(`dns:${address}`, credentials, {
      ...CHANNEL_OPTIONS,
      ...options,
      'grpc.max_receive_message_length': maxAnswerBytes(limits),
    }));
    return new Promise((resolve, reject) => {
      const cancel = (): void => pending.cancel();
      const pending = channel.makeUnaryRequest(
        RUN.path,
        RUN.requestSerialize,
        RUN.responseDeserialize,
        requestOf(name, input, task),
        metadataFor(task, fixed),
        { deadline: systemClock.now() + timeoutMs },
        (error: ServiceError | null, response) => {
          signal.removeEventListener('abort', cancel);
          if (error) reject(failureOf(error, variables));
          else resolve(response ?? {});
        },
      );
      signal.addEventListener('abort', cancel);
    });
  }

  return {
    run: async (input, task) => settle(answerOf(await call(input, task)), task, variables),
    tellsTask: true,
  };
};
