import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { type handleUnaryCall, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { loadSync, type MethodDefinition } from '@grpc/proto-loader';
import { TaskError, type WorldModel } from 'muster-bus';

export interface RunRequest {
  agent: string;
  inputJson: string;
  task: { run: string; briefingJson: string };
}

export interface RunResponse {
  outputJson?: string;
  failure?: { code?: string; message: string; retryable?: boolean };
  confidenceScore?: number;
  sourceVersion?: string;
  expirationTimestamp?: { seconds: number };
  worldModel?: WorldModel;
}

const PROTO = createRequire(import.meta.url).resolve('muster-bus/proto/muster/agent/v1/agent.proto');

export const SERVICE = loadSync(PROTO, { longs: Number })['muster.agent.v1.AgentService'] as unknown as {
  Run: MethodDefinition<RunRequest, RunResponse, RunRequest, RunResponse>;
};

function asFailure(error: unknown): RunResponse {
  if (!(error instanceof TaskError)) throw error;
  const { code, message, retryable } = error;
  return { failure: { code, message, retryable } };
}

/** Serves Muster's `AgentService` on loopback. Port 0 picks a free one. */
export async function serve(port: number, run: (request: RunRequest) => RunResponse | Promise<RunResponse>) {
  const Run: handleUnaryCall<RunRequest, RunResponse> = ({ request }, respond) => {
    Promise.resolve(request)
      .then(run)
      .catch(asFailure)
      .then(
        (response) => respond(null, response),
        (error: unknown) => respond({ code: status.INTERNAL, details: String(error) }),
      );
  };
  const server = new Server();
  server.addService(SERVICE, { Run });
  const bind = promisify(server.bindAsync.bind(server));
  const bound = await bind(`127.0.0.1:${port}`, ServerCredentials.createInsecure());
  return { address: `127.0.0.1:${bound}`, stop: () => server.forceShutdown() };
}
