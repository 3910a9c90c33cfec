import { once } from 'node:events';
import { Controller, Inject, Injectable, Module, type ModuleMetadata, Scope } from '@nestjs/common';
import { NestFactory, REQUEST } from '@nestjs/core';
import { EventSource } from 'eventsource';
import { defineAgent, MusterClient, startWorker, type Task } from 'muster-bus';
import { Agent, MusterModule, MusterWorker } from 'muster-bus/nest';
import { NEVER, of, tap } from 'rxjs';
import { vi } from 'vitest';
import { z } from 'zod';
import { silentLogger as logger } from '#contracts';
import { startCoordinator } from '#coordinator';
import { readSettings } from '#service';
import { startWatchdog } from '#watchdog';
import { runSample, sample } from '../docs/samples.fixture.js';
import { eventually } from '../support/eventually.js';
import { freshRedis, freshVhost } from '../support/services.js';

const token = 'secret';
const cleanUps: (() => unknown)[] = [];
let amqpUrl: string;
let url: string;
let client: MusterClient;

beforeAll(async () => {
  const [redis, vhost] = await Promise.all([freshRedis(), freshVhost()]);
  amqpUrl = vhost.url;
  const env = {
    MUSTER_AMQP_URL: amqpUrl,
    MUSTER_REDIS_URL: redis.url,
    MUSTER_TOKEN: token,
    MUSTER_PORT: '0',
  };
  const coordinator = await startCoordinator({ settings: readSettings('coordinator', env), logger });
  const watchdog = await startWatchdog({ settings: readSettings('watchdog', env), logger });
  cleanUps.push(redis.stop, coordinator.stop, watchdog.stop);
  url = coordinator.url;
  client = new MusterClient({ url, token });
  await eventually(async () => expect((await client.readiness()).ok).toBe(true));
}, 240_000);

afterAll(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});

const runOf = (agent: string, input: any = null) => client.start({ agent, input }, { wait: '30s' });

async function appOf(metadata: ModuleMetadata) {
  @Module(metadata)
  class App {}
  // oxlint-disable-next-line typescript/no-unsafe-class-instance-assignment -- Nest types its options as a class.
  const app = await NestFactory.createApplicationContext(App, { logger: false, abortOnError: false });
  cleanUps.push(() => app.close());
  await app.get(MusterWorker).ready();
  return app;
}

describe('a standalone worker', () => {
  it('waits for its queue, says so, and then serves', async () => {
    const agents = [defineAgent({ name: 'double', run: (input: number) => input * 2 })];
    const worker = await startWorker({ agents, amqpUrl, logger });
    cleanUps.push(() => worker.stop());
    await eventually(() => expect(worker.ready(0)).rejects.toThrow('once it is applied'));
    await client.apply('{ kind: Agent, name: double }');
    await worker.ready();
    expect((await runOf('double', 21)).output).toBe(42);
  });

  it('hands a task back at no cost when it stops', async () => {
    const begun = new EventTarget();
    const serving = (run: () => unknown) =>
      startWorker({
        agents: [defineAgent({ name: 'slow', run })],
        ...{ amqpUrl, logger, applyWith: client, shutdownGrace: '0s' },
      });
    const first = await serving(() => new Promise(() => begun.dispatchEvent(new Event('task'))));
    const [{ id }] = await Promise.all([client.start({ agent: 'slow' }), once(begun, 'task')]);
    await first.stop();
    await expect(first.ready()).rejects.toThrow('stopping');
    const second = await serving(() => 'done');
    cleanUps.push(() => second.stop());
    expect((await client.run(id, { wait: '30s' })).steps.slow).toMatchObject({ output: 'done', attempts: 1 });
  });

  it.each([
    [{ agents: [] }, 'one or more'],
    [{ agents: [{ name: 'plain', run: () => 1 }] }, 'defineAgent'],
    [{ amqpURL: 'amqp://127.0.0.1' }, 'Did you mean "amqpUrl"'],
    [{ amqpUrl: '' }, 'The worker needs MUSTER_AMQP_URL'],
    [{ shutdownGrace: 5 }, 'MUSTER_SHUTDOWN_GRACE is "5"'],
  ])('refuses %j', async (options: any, message) => {
    const agents = [defineAgent({ name: 'echo', run: (input) => input })];
    await expect(startWorker({ agents, amqpUrl, ...options })).rejects.toThrow(message);
  });
});

describe('a Nest app', () => {
  const watching: string[] = [];
  const replaced: MethodDecorator = (_prototype, _key, descriptor: PropertyDescriptor) => {
    const inner = descriptor.value;
    descriptor.value = function (...args: unknown[]) {
      return `<${inner.apply(this, args)}>`;
    };
  };

  @Injectable()
  class Greetings {
    constructor(@Inject('word') private readonly word: string) {}

    @replaced
    @Agent('greet')
    greet(name: string) {
      return `${this.word}, ${name}`;
    }

    @Agent({
      name: 'count',
      contract: { name: 'count', version: '1.0.0', input: z.object({ to: z.number().default(3) }) },
    })
    count({ to }: { to: number }) {
      return of(1, to);
    }

    @Agent('watch')
    watch() {
      return NEVER.pipe(
        tap({ subscribe: () => watching.push('on'), unsubscribe: () => watching.push('off') }),
      );
    }
  }

  @Controller({ scope: Scope.REQUEST })
  class PerTask {
    constructor(@Inject(REQUEST) private readonly task: Task) {}

    @Agent('whose')
    whose() {
      return this.task.run;
    }
  }

  beforeAll(async () => {
    const providers = [Greetings, { provide: 'word', useValue: 'Hello' }];
    @Module({ providers, controllers: [PerTask] })
    class Feature {}
    const muster = MusterModule.forRootAsync({ useFactory: () => ({ amqpUrl, applyWith: client }) });
    await appOf({ imports: [Feature, muster], providers });
  });

  it('serves a method with its dependencies and its other decorators', async () => {
    expect((await runOf('greet', 'you')).output).toBe('<Hello, you>');
  });

  it("holds a method to its contract, and takes an Observable's last value", async () => {
    expect((await runOf('count', {})).output).toBe(3);
    const refused = await runOf('count', { to: 'ten' }).catch((error: unknown) => ({ error }));
    expect(refused.error).toMatchObject({ code: 'contract-breach' });
  });

  it('makes a request-scoped class anew for each task', async () => {
    const runs = await Promise.all([runOf('whose'), runOf('whose')]);
    expect(runs.map(({ output }) => output)).toEqual(runs.map(({ id }) => id));
  });

  it('unsubscribes on a cancel', async () => {
    await client.apply('{ kind: Workflow, name: watching, steps: { one: { agent: watch, lease: 2s } } }');
    const { id } = await client.start({ workflow: 'watching' });
    await eventually(() => expect(watching).toEqual(['on']));
    await client.cancel(id);
    await eventually(() => expect(watching).toEqual(['on', 'off']));
  });

  it('does not start with a mistake, and names the method', async () => {
    class Twins {
      @Agent('twin') one() {}
      @Agent('twin') other() {}
    }
    class Loud {
      @Agent('LOUD') shout() {}
    }
    const starting = (...providers: any[]) => appOf({ imports: [MusterModule.forRoot()], providers });
    await expect(starting(Twins)).rejects.toThrow('"twin": Twins.one and Twins.other');
    await expect(starting(Loud)).rejects.toThrow('Loud.shout: The agent "LOUD" is invalid');
    await expect(starting()).rejects.toThrow('found no agent');
  });

  it('names the missing setting when it is compiled as a standard decorator', () => {
    const decorate = Agent('greet') as (method: unknown, context: unknown) => void;
    expect(() => decorate(() => null, { kind: 'method', name: 'greet' })).toThrow('experimentalDecorators');
  });
});

describe('docs/sdk.md', () => {
  beforeAll(async () => {
    vi.stubEnv('MUSTER_AMQP_URL', amqpUrl);
    vi.stubEnv('MUSTER_LOG_LEVEL', 'silent');
    await client.apply('[{ kind: Agent, name: shout }, { kind: Agent, name: count-words }]');
  });

  afterAll(() => void vi.unstubAllEnvs());

  it('has a worker, and a client that calls it', async () => {
    const once = (_signal: string, stop: () => unknown) => cleanUps.push(stop);
    const served = await runSample(`${sample('docs/sdk.md', 'startWorker')} return shout;`, {
      process: { once },
    });
    const { printed } = await runSample(sample('docs/sdk.md', 'muster.call'), {
      url,
      token,
      shout: served.value,
    });
    expect(printed.slice(-2)).toEqual(['run-closed', 'HELLO']);
  });

  it('has a Nest app', async () => {
    const { exports } = await runSample(sample('docs/sdk.md', 'MusterModule'));
    await appOf({ imports: [exports.AppModule] });
    expect((await runOf('count-words', { text: 'one two' })).output).toEqual({ words: 2 });
  });
});

it('has a page in docs/web-pages.md that follows a run through a retry', async () => {
  const flaky = defineAgent({
    name: 'flaky',
    run(_input, { attempt, progress }) {
      progress(attempt);
      if (attempt === 1) throw new Error('Not yet.');
    },
  });
  await client.apply('{ kind: Agent, name: flaky, retry: { backoff: 1ms } }');
  const worker = await startWorker({ agents: [flaky], amqpUrl, logger });
  cleanUps.push(() => worker.stop());
  const stream = await client.streamToken((await runOf('flaky')).id);
  const shown: unknown[] = [];
  const view = {
    append: (_node: string, data: unknown) => shown.push(data),
    clear: () => shown.splice(0),
    finish: (state: string) => shown.push(state),
  };
  await runSample(sample('docs/web-pages.md', 'new EventSource'), { EventSource, url: stream.url, view });
  await eventually(() => expect(shown).toEqual([2, 'completed']));
});
