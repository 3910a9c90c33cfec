import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { credentials, makeGenericClientConstructor } from '@grpc/grpc-js';
import { MusterClient, type TokenRequest } from 'muster-bus';
import { copyAgents, inRepository } from '../../examples/catalogue.js';
import { Bank } from '../../examples/kyc/agents/bank/bank.js';
import { type RunRequest, type RunResponse, serve, SERVICE } from '../../examples/kyc/checker/serve.js';
import { prepare } from '../../examples/kyc/demo.js';
import { OFFICER, TELLER } from '../../examples/kyc/staff.js';
import { Shell } from '../../examples/shell.js';
import { realFleet } from '../support/real-fleet.js';
import { freshFolder } from '../support/services.js';

export type Kyc = Awaited<ReturnType<typeof startKyc>>;
export type Spoil = (response: RunResponse, briefing: any) => RunResponse;

const fileOf = (path: string) => readFile(inRepository(`examples/kyc/${path}`), 'utf8');
export const requestOf = async (name: string) => JSON.parse(await fileOf(`requests/${name}.json`));

/** The example's agents as processes on a real fleet. The checker's answers pass a relay, where a test can spoil them. */
export async function startKyc() {
  const folder = await freshFolder();
  const agents = await copyAgents('kyc', folder);
  const screen = { text: '' };
  const write = (text: Buffer, _encoding: string, done: () => void) => {
    screen.text += text.toString();
    done();
  };
  const shell = new Shell(folder, new Writable({ write }));
  await prepare(shell, agents);

  const Checker = makeGenericClientConstructor(SERVICE, 'AgentService');
  const checker = new Checker(shell.env.KYC_CHECKER!, credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
  });
  const relay = { spoil: undefined as Spoil | undefined, briefings: [] as any[] };
  const server = await serve(0, async (request: RunRequest) => {
    const briefing = JSON.parse(request.task.briefingJson);
    relay.briefings.push(briefing);
    const response = await new Promise<RunResponse>((resolve, reject) =>
      checker.Run!(request, (error: Error | null, answer: RunResponse) =>
        error ? reject(error) : resolve(answer),
      ),
    );
    return relay.spoil?.(response, briefing) ?? response;
  });

  const fleet = await realFleet({ env: { MUSTER_ENCRYPTION_KEYS: shell.env.MUSTER_ENCRYPTION_KEYS } });
  const definitions = `${await fileOf('agents/contracts.yaml')}---\n${await fileOf('agents/kyc.yaml')}`;
  const space = await fleet.namespace(definitions, 'default');
  const env = { KYC_CHECKER: server.address, MUSTER_ENCRYPTION_KEYS: undefined };
  const gateway = await (await fleet.processes.gateway(agents, env)).ready();

  const { url } = space;
  shell.connect({ url, token: fleet.processes.token });
  const clients: MusterClient[] = [];
  function clientOf(token: string, namespace = 'default') {
    clients.push(new MusterClient({ url, token, namespace }));
    return clients.at(-1)!;
  }
  const admin = clientOf(fleet.processes.token);
  /** It shares its name with any earlier token of that name, such as the demo's. */
  const hire = async (request: TokenRequest) =>
    clientOf((await admin.tokens.create({ ...request, rotate: true })).token);

  return {
    fleet,
    space,
    definitions,
    gateway,
    shell,
    screen,
    relay,
    admin,
    hire,
    folder,
    agents,
    bankFolder: join(agents, 'bank'),
    bank: new Bank(join(agents, 'bank')),
    staff: () => Promise.all([hire(TELLER), hire(OFFICER)]),
    async stop() {
      for (const client of [...clients, checker]) client.close();
      server.stop();
      await Promise.all([shell.stopAll(), fleet.stop()]);
    },
  };
}
