import { agentQueue, type Delivery, MemoryBroker, partitionQueue, partitionRoute } from '#bus';
import { FakeClock, seededRandom, sleep } from '#clock';
import { decodeReplies, DEFAULT_LIMITS, HEADERS, Refusal, sha256 } from '#contracts';
import { Worker } from './index.js';

export const QUEUE = agentQueue('default', 'echo');

/** Workers for the agent `echo` on an in-memory broker, with a coordinator that keeps only the handshake's rules. */
export class Rig {
  readonly clock = new FakeClock();
  /** Each message that reached the coordinator. */
  readonly messages: (Delivery & { replies: any[] })[] = [];
  readonly logs: { level: string; message: string; fields: any }[] = [];
  /** Attempts that the coordinator takes to be over. */
  readonly dead = new Set<string>();
  /** Overrides a verdict: a list of others to send in its place, or undefined to leave it. */
  script: (reply: any, verdict: any) => any[] | undefined = () => undefined;

  readonly broker = new MemoryBroker(this.clock);
  readonly coordinator = this.broker.connect();
  private readonly clearedNonces = new Map<string, string>();
  private tasksSent = 0;
  private workersStarted = 0;

  static async start(): Promise<Rig> {
    const rig = new Rig();
    await rig.coordinator.declareFleet(2);
    await rig.coordinator.declareAgent('default', 'echo');
    for (const partition of [0, 1]) {
      rig.coordinator.consume(partitionQueue(partition), 1000, (delivery) => rig.receive(delivery));
    }
    return rig;
  }

  /** `resizes` and `held` watch the worker's consumer from outside. */
  startWorker(agent: any, options: any = {}) {
    const bus = this.broker.connect();
    const resizes: number[] = [];
    const held = new Set<Delivery>();
    const requeued: Delivery[] = [];
    const consume = bus.consume.bind(bus);
    bus.consume = (queue, prefetch, handler) => {
      const consumer = consume(queue, prefetch, (delivery) => {
        held.add(delivery);
        const ack = () => {
          held.delete(delivery);
          delivery.ack();
        };
        const requeue = () => {
          held.delete(delivery);
          requeued.push(delivery);
          delivery.requeue();
        };
        handler({ ...delivery, ack, requeue });
      });
      const resize = consumer.resize.bind(consumer);
      consumer.resize = (size) => {
        resizes.push(size);
        return resize(size);
      };
      return consumer;
    };
    const log = (level: string) => (fields: object, message: string) =>
      this.logs.push({ level, message, fields });
    const worker = new Worker({
      bus,
      clock: this.clock,
      random: seededRandom(++this.workersStarted),
      logger: { debug: log('debug'), info: log('info'), warn: log('warn'), error: log('error') },
      namespace: 'default',
      instance: `worker-${this.workersStarted}`,
      limits: DEFAULT_LIMITS,
      agents: [{ name: 'echo', concurrency: 1, run: (input) => input, ...agent }],
      ...options,
    });
    worker.start();
    return { worker, bus, resizes, held, requeued };
  }

  /** Tasks are named t1, t2 and so on. `changes` tampers with the message, or names an `instance` to send it to. */
  async send(fields: any = {}, changes: any = {}) {
    const id = fields.id ?? `t${++this.tasksSent}`;
    const task = {
      id,
      token: `${id}-token`,
      run: 'run',
      step: 'step',
      attempt: 1,
      idempotencyKey: `${id}-key`,
    };
    const body =
      changes.body ??
      Buffer.from(JSON.stringify({ ...task, input: null, leaseMs: 15_000, timeoutMs: 3_600_000, ...fields }));
    const headers = { [HEADERS.hash]: sha256(body), ...changes.headers };
    const message = { replyTo: partitionRoute(1), ...changes, body, headers };
    await this.coordinator.publishTask(
      { namespace: 'default', agent: 'echo', instance: changes.instance },
      message,
    );
    return message;
  }

  async sendMany(count: number, fieldsOf: (index: number) => any = () => ({})) {
    for (let index = 0; index < count; index++) await this.send(fieldsOf(index));
  }

  replies(type: string): any[] {
    return this.messages.flatMap(({ replies }) => replies).filter((reply) => reply.type === type);
  }

  /** A handler that takes as many milliseconds as its input says, or until its signal. */
  readonly sleeper = async (input: number, task: any) => {
    await sleep(this.clock, input, task.signal);
    return input;
  };

  async ready(queue = QUEUE): Promise<number | undefined> {
    return (await this.coordinator.inspect(queue))?.ready;
  }

  private receive(delivery: Delivery): void {
    const replies = decodeReplies(delivery.body);
    if (replies instanceof Refusal) throw replies;
    this.messages.push({ ...delivery, replies });
    const verdicts = replies.flatMap((reply) => {
      if (reply.type === 'invalid') throw new Error(reply.error.message);
      const verdict = this.verdictOn(reply);
      return this.script(reply, verdict) ?? [verdict];
    });
    this.coordinator.publishVerdicts(delivery.replyTo!, {
      body: Buffer.from(JSON.stringify(verdicts)),
      headers: {},
    });
    delivery.ack();
  }

  private verdictOn({ type, id, instance, nonce, key }: any) {
    const isDead = this.dead.has(id);
    switch (type) {
      case 'hello':
        return { id: instance, type, verdict: 'accepted' };
      case 'ack':
        if (!this.clearedNonces.has(id)) this.clearedNonces.set(id, nonce);
        return { id, type, nonce, verdict: !isDead && this.clearedNonces.get(id) === nonce ? 'go' : 'stop' };
      case 'heartbeat':
      case 'progress':
        return { id, type, verdict: isDead ? 'stop' : 'accepted' };
      default:
        return isDead
          ? {
              id,
              type,
              nonce,
              key,
              verdict: 'refused',
              error: { code: 'stale-attempt', message: 'It is over.' },
            }
          : { id, type, nonce, key, verdict: 'accepted' };
    }
  }
}

export const never = (): Promise<never> => new Promise(() => undefined);

/** A script under which the coordinator says nothing to these types of reply. */
export const silentOn =
  (...types: string[]) =>
  (reply: any) =>
    types.includes(reply.type) ? [] : undefined;
