import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { Task } from 'muster-bus';
import { Agent, MusterModule, MusterWorker } from 'muster-bus/nest';
import { silentLogger as logger } from '#contracts';
import { IMPORT } from '../../apps/agent-gateway/src/folder.fixture.js';
import { type Hosting, hosting, isRunning } from '../fleet/hosts.fixture.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { findPython, type Python, startPython } from '../support/python.js';
import { agents, realFleet } from '../support/real-fleet.js';
import { a2aAgent } from './a2a.fixture.js';
import { MCP_COMMAND, notesIn } from './mcp.fixture.js';
import { modelServer } from './model.fixture.js';
import { serve } from './web.fixture.js';

// Each agent adds itself, and the trace context that it was given, to the list `seen`. With `hangs`, it waits for a cancel.

const KINDS = ['module', 'nest', 'python', 'command', 'http', 'grpc', 'mcp', 'a2a', 'model'];
const relayed = ({ seen }: any, by: string, traceparent: unknown) => ({
  seen: [...seen, { by, traceparent }],
});

const MODULE = `${IMPORT}
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';

const mark = (name: string) => writeFileSync(new URL(name, import.meta.url), '');
export default defineAgent({
  name: 'module',
  async run({ seen, hangs }: { seen: object[]; hangs?: boolean }, { signal, traceparent }) {
    if (hangs) {
      mark('module.began');
      await once(signal, 'abort');
      mark('module.' + signal.reason.code);
    }
    return { seen: [...seen, { by: 'module', traceparent }] };
  },
});`;

const CONSUMER = `from muster_bus import agent

@agent(name="python")
def relay(input, task):
    if input.get("hangs"):
        print("python began")
        task.stopped.wait()
        print("python stopped")
    return {"seen": [*input["seen"], {"by": "python", "traceparent": task.traceparent}]}
`;

const PROGRAM = `import json, os, pathlib, signal, sys

given = json.load(sys.stdin)
if given["input"].get("hangs"):
    pathlib.Path("command.pid").write_text(str(os.getpid()))
    signal.pause()
mark = {"by": "command", "traceparent": given["task"]["traceparent"]}
print(json.dumps({"output": {"seen": [*given["input"]["seen"], mark]}}))
`;

@Injectable()
class Relay {
  hanging: AbortSignal | undefined;

  @Agent('nest')
  async relay(input: { hangs?: boolean }, task: Task) {
    if (input.hangs) await once((this.hanging = task.signal), 'abort');
    return relayed(input, 'nest', task.traceparent);
  }
}

const cleanUps: (() => unknown)[] = [];

async function nestApp(amqpUrl: string, namespace: string): Promise<Relay> {
  @Module({
    imports: [MusterModule.forRoot({ amqpUrl, namespace, logger, shutdownGrace: '0s' })],
    providers: [Relay],
  })
  class App {}
  // oxlint-disable-next-line typescript/no-unsafe-class-instance-assignment -- Nest types its options as a class.
  const app = await NestFactory.createApplicationContext(App, { logger: false });
  cleanUps.push(() => app.close());
  await app.get(MusterWorker).ready();
  return app.get(Relay);
}

async function grpcService() {
  const server = new Server();
  const hanging: { cancelled: boolean }[] = [];
  server.addService(loadSync('proto/muster/agent/v1/agent.proto')['muster.agent.v1.AgentService'] as any, {
    Run(call: any, done: (error: null, response: object) => void) {
      const input = JSON.parse(call.request.inputJson);
      if (input.hangs) hanging.push(call);
      else
        done(null, {
          outputJson: JSON.stringify(relayed(input, 'grpc', call.metadata.get('traceparent')[0])),
        });
    },
  });
  const port = await promisify(server.bindAsync.bind(server))(
    '127.0.0.1:0',
    ServerCredentials.createInsecure(),
  );
  return { address: `127.0.0.1:${port}`, hanging, stop: () => server.forceShutdown() };
}

async function everyKind(python: Python) {
  const [fleet, grpc, a2a, model, web] = await Promise.all([
    realFleet(),
    grpcService(),
    a2aAgent(),
    modelServer(),
    serve(async ({ body, headers, signal }) => {
      if (body.hangs) await once(signal, 'abort');
      return Response.json(relayed(body, 'http', headers.traceparent));
    }),
  ]);
  cleanUps.push(...[fleet, grpc, a2a, model, web].map((server) => () => server.stop()));
  const hosted = {
    command: { kind: 'Command', command: [python.file, 'program.py'], mode: 'envelope' },
    http: { kind: 'Http', url: web.url },
    grpc: { kind: 'Grpc', address: grpc.address },
    mcp: { kind: 'McpTool', command: MCP_COMMAND, tool: 'relay' },
    a2a: { kind: 'A2a', url: a2a.url },
    model: {
      kind: 'Model',
      url: `${model.url}/v1`,
      model: 'scripted',
      output: { type: 'object', required: ['seen'] },
    },
  };
  const files = { 'module.ts': MODULE, 'consumer.py': CONSUMER, 'program.py': PROGRAM };
  const hosts: Hosting = await hosting(fleet, hosted, {
    files,
    definitions: agents('module', 'nest', 'python'),
  });
  const env = { MUSTER_AMQP_URL: fleet.amqpUrl, MUSTER_NAMESPACE: hosts.space.name };
  const consumer = await startPython(python, ['-m', 'muster_bus', 'consumer.py'], env, hosts.folder);
  cleanUps.push(() => consumer.kill());
  return { hosts, consumer, nest: await nestApp(fleet.amqpUrl, hosts.space.name), grpc, a2a, model, web };
}

await describeWith('agents of every kind', findPython, (python) => {
  let all: Awaited<ReturnType<typeof everyKind>>;
  beforeAll(async () => void (all = await everyKind(python)), 120_000);
  afterAll(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });

  async function start(name: string, stepOf: (index: number) => object, input: object) {
    const steps = Object.fromEntries(KINDS.map((agent, index) => [agent, { agent, ...stepOf(index) }]));
    await all.hosts.space.apply(JSON.stringify({ kind: 'Workflow', name, steps }));
    return all.hosts.space.start({ workflow: name, input });
  }

  it('pass one value along in one workflow, under one trace', async () => {
    all.model.will(({ body, headers }) => ({
      says: JSON.stringify(relayed(JSON.parse(body.messages.at(-1).content), 'model', headers.traceparent)),
    }));
    const fromLast = (index: number) =>
      index > 0 ? { input: `\${{ steps.${KINDS[index - 1]}.output }}` } : {};
    const { id } = await start('relay', fromLast, { seen: [{ by: 'client' }] });

    const run = await all.hosts.space.finish(id);
    expect(run.error).toBeUndefined();
    const [first, ...marks] = run.output.model.seen;
    expect(first).toEqual({ by: 'client' });
    const inTrace = expect.stringMatching(`^00-${id.padEnd(32, '0')}-[\\da-f]{16}-01$`);
    expect(marks).toEqual(KINDS.map((by) => ({ by, traceparent: inTrace })));
    expect(new Set(marks.map(({ traceparent }) => traceparent)).size).toBe(KINDS.length);
  });

  it('are each reached by one cancel', async () => {
    const { hosts, consumer, nest, grpc, a2a, model, web } = all;
    model.will({ says: 'Let me think.', ends: 'never' });
    const run = await start('hanging', () => ({ lease: '3s' }), { seen: [], hangs: true });

    const file = (name: string) => readFile(join(hosts.folder, name), 'utf8').catch(() => undefined);
    const stage = (hasBegun: unknown, hasStopped: unknown) =>
      hasStopped ? 'stopped' : hasBegun ? 'working' : 'idle';
    const stages = async () => {
      const pid = Number(await file('command.pid'));
      const notes = (await notesIn(hosts.folder)).filter(({ meta }) => meta.traceparent.includes(run.id));
      const [[request], [completion], [call]] = [web.of(run), model.of(run), grpc.hanging];
      return {
        module: stage((await file('module.began')) === '', (await file('module.canceled')) === ''),
        nest: stage(nest.hanging, nest.hanging?.reason?.code === 'canceled'),
        python: stage(
          consumer.output().includes('python began'),
          consumer.output().includes('python stopped'),
        ),
        command: stage(pid, pid && !isRunning(pid)),
        http: stage(request, request?.signal.aborted),
        grpc: stage(call, call?.cancelled),
        mcp: stage(
          notes.length,
          notes.some(({ isCanceled }) => isCanceled),
        ),
        a2a: stage(a2a.waiting.size, a2a.canceled.length),
        model: stage(completion, completion?.signal.aborted),
      };
    };
    const allAre = (wanted: string) =>
      eventually(async () =>
        expect(await stages()).toEqual(Object.fromEntries(KINDS.map((kind) => [kind, wanted]))),
      );

    await allAre('working');
    await hosts.space.post(`/v1/runs/${run.id}/cancel`, { reason: 'Enough.' });
    await allAre('stopped');
    expect((await hosts.space.finish(run.id)).state).toBe('canceled');
  });
});
