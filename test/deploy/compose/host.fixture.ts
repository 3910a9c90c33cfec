import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { freePort } from '../../../libs/local/src/servers/index.js';
import { type Command, logTail, tether, type Tethered } from '../../../libs/local/src/servers/tether.js';
import { readSettings, type ServiceName } from '#service';
import { eventually } from '../../support/eventually.js';
import { freshFolder } from '../../support/services.js';
import { type Image, inImage, isRoot, pathIn } from './image.fixture.js';
import { type Config, run, shareNetwork } from './project.fixture.js';
import { SERVERS } from './servers.fixture.js';

/** What stands for a container. */
export interface Container {
  /** The port that it would listen on in its own network, and the one on loopback that it has here. */
  port?: { inside: number; here: number };
  /** Runs a command as `docker compose exec` would. */
  exec: (command: string[]) => Promise<{ stdout: string }>;
  /** Absent for a server that the tests' support starts. */
  process?: Tethered;
  log?: () => Promise<string>;
  stop: () => Promise<unknown>;
}

const START_LIMIT_MS = 60_000;

async function knock(port: number): Promise<void> {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
}

/** Brings up a compose file's services as processes, changing only addresses and paths. */
export class Host {
  readonly containers = new Map<string, Container>();
  private readonly starts = new Map<string, Promise<void>>();

  constructor(
    private readonly config: Config,
    private readonly image: Image,
  ) {}

  /** Starts a service after those that it depends on, and waits until it is healthy or has completed. */
  up(name: string): Promise<void> {
    const start = this.starts.get(name) ?? this.start(name);
    this.starts.set(name, start);
    return start;
  }

  checkHealth(name: string): Promise<unknown> {
    const [form, ...command] = this.config.services[name]!.healthcheck!.test;
    if (form !== 'CMD') throw new Error(`The specs can't run the ${form} health check of ${name}.`);
    return this.containers.get(name)!.exec(command);
  }

  async down(): Promise<void> {
    await Promise.allSettled(this.starts.values());
    for (const container of [...this.containers.values()].toReversed()) await container.stop();
  }

  /** Moves a URL onto loopback, and leaves other text alone. One that the service could not reach is an error. */
  onLoopback(from: string, text: string): string {
    if (!/^\w+:\/\//.test(text)) return text;
    const { services } = this.config;
    const { host, hostname, port } = new URL(text);
    const name = hostname === '127.0.0.1' ? from : hostname;
    const listener = this.containers.get(name)?.port;
    if (listener?.inside !== Number(port) || !shareNetwork(services[from]!, services[name]!))
      throw new Error(`${from} can't reach ${host}.`);
    return text.replace(host, `127.0.0.1:${listener.here}`);
  }

  private async start(name: string): Promise<void> {
    const service = this.config.services[name]!;
    await Promise.all(Object.keys(service.depends_on ?? {}).map((other) => this.up(other)));
    const startServer = SERVERS[name];
    if (startServer) this.containers.set(name, await startServer(service, this.config));
    else await this.startMuster(name);

    const { port, process, log } = this.containers.get(name)!;
    try {
      if (port) {
        // Each health check costs a process, so none is spent before the port is open.
        await eventually(() => knock(port.here), { timeoutMs: START_LIMIT_MS });
        await eventually(() => this.checkHealth(name), { timeoutMs: START_LIMIT_MS });
      } else expect(await process?.ended()).toBe(0);
    } catch (error) {
      throw new Error(`${name} did not come up:\n${await log?.()}`, { cause: error });
    }
  }

  private async startMuster(name: string): Promise<void> {
    const { image } = this;
    const { command, entrypoint, environment, healthcheck } = this.config.services[name]!;
    const args = command ?? image.cmd;
    const given = { ...image.env, ...environment };
    const port = healthcheck && {
      inside: readSettings(args[0] as ServiceName, given).port,
      here: await freePort(),
    };
    const mapped = (text: string): string => this.onLoopback(name, inImage(image, text));
    const [uid, gid] = image.user.split(':');
    const asUser = isRoot ? ['setpriv', `--reuid=${uid}`, `--regid=${gid}`, '--clear-groups'] : [];

    const inContainer = (words: string[]): Command => {
      const [file = '', ...rest] = [...asUser, ...words.map(mapped)];
      const env = {
        // A key in base64 can begin with a slash too.
        ...Object.fromEntries(
          Object.entries(given).map(([key, value]) => [key, key.endsWith('_KEYS') ? value : mapped(value)]),
        ),
        ...(port && { MUSTER_HOST: '127.0.0.1', MUSTER_PORT: String(port.here) }),
        PATH: pathIn(image),
        TMPDIR: inImage(image, '/tmp'),
      };
      return { file, args: rest, cwd: inImage(image, image.workdir), env };
    };

    const logFile = join(await freshFolder(), 'log');
    const container: Container = {
      port,
      exec(words) {
        const { file, args, cwd, env } = inContainer(words);
        return run(file, args, { cwd, env });
      },
      log: () => logTail(logFile),
      async stop() {
        container.process?.signal('SIGKILL');
        await container.process?.ended();
      },
    };
    this.containers.set(name, container);
    container.process = await tether(inContainer([...(entrypoint ?? image.entrypoint), ...args]), logFile);
  }
}
