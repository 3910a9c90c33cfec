import { agentQueue, type Bus, type Delivery } from '#bus';
import { randomHex } from '#clock';
import { DEFAULT_NAMESPACE, sha256, type TaskMessage, type Verdict, type WorldModel } from '#contracts';
import type { AgentTerms } from '../scenario/scenario.js';
import type { Stage } from '../stage.js';
import { verdictsIn } from './bus-link.js';
import type { Host } from './host.js';
import { plainBelief } from './minds/beliefs.js';
import { type Move, result } from './minds/move.js';

const AFTER_GO = ['silent', 'late', 'forged token', 'junk', 'unreadable result', 'two results'] as const;
const BEFORE_GO = ['swallows', 'nacks', 'wrong hash', 'two acks', 'no ack'] as const;
type Conduct = 'honest' | (typeof AFTER_GO | typeof BEFORE_GO)[number];

const JUNK = ['{"type":', '42', '[null]', '{"type":"result"}', '{"type":"sing","id":"x","token":"y"}'];

interface Job {
  agent: string;
  task: TaskMessage;
  route: string;
  conduct: Conduct;
  worldModel: WorldModel | undefined;
}

/** A plain consumer, which does what no worker would. It says each thing once, and never heartbeats. */
export class RawAgent {
  private readonly awaitingGo = new Map<string | undefined, Job>();
  /** By attempt: what it does once its latest move is answered. */
  private readonly awaitingVerdict = new Map<string, (verdict: Verdict) => void>();
  private readonly stale: string[];

  constructor(
    private readonly stage: Stage,
    private readonly host: Host,
    private readonly bus: Bus,
    agents: AgentTerms[],
  ) {
    this.stale = stage.world.dice.some(agents, 0.4).map(({ name }) => name);
    for (const agent of agents)
      bus.consume(agentQueue(DEFAULT_NAMESPACE, agent.name), 1, (delivery) => this.take(agent, delivery));
    bus.onVerdicts((message) => {
      for (const one of verdictsIn(message)) {
        const { id, type, nonce, verdict } = one;
        this.awaitingVerdict.get(id)?.(one);
        const job = type === 'ack' ? this.awaitingGo.get(nonce) : undefined;
        if (!job || !this.awaitingGo.delete(nonce) || verdict !== 'go') continue;
        stage.referee.attempts.executed(job.task, true);
        this.work(job);
      }
    });
  }

  private take({ name, badness, handshake }: AgentTerms, delivery: Delivery): void {
    const { world, scenario } = this.stage;
    const misdeeds = handshake ? [...AFTER_GO, ...BEFORE_GO, ...BEFORE_GO] : AFTER_GO;
    const conduct = world.isStormy && world.dice.chance(badness) ? world.dice.pick(misdeeds) : 'honest';
    const task = JSON.parse(delivery.body.toString()) as TaskMessage;
    const worldModel = scenario.calibration.hasDrift
      ? plainBelief(this.stage, task, this.stale.includes(name))
      : undefined;
    const job: Job = { agent: name, task, route: delivery.replyTo ?? '', conduct, worldModel };
    const hash = sha256(delivery.body);
    world.count('agent', conduct);
    world.note(`${this.host.name} takes ${task.id}: ${conduct}`);
    delivery.ack();
    if (!handshake || conduct === 'no ack') this.work(job);
    else if (conduct === 'nacks')
      this.reply(job, { type: 'nack', error: { code: 'not-mine', message: 'No.' } });
    else if (conduct !== 'swallows') this.ack(job, conduct === 'wrong hash' ? sha256('other bytes') : hash);
    if (conduct === 'two acks') this.ack(job, hash);
  }

  private ack(job: Job, hash: string): void {
    const nonce = randomHex(this.stage.world.dice.random, 16);
    this.awaitingGo.set(nonce, job);
    this.reply(job, { type: 'ack', nonce, hash });
  }

  private work(job: Job): void {
    const { world, minds } = this.stage;
    const { dice } = world;
    const { agent, task, conduct } = job;
    const after = (delayMs: number, moves: Move[]): void =>
      void this.host.clock.after(delayMs, () => this.make(job, moves));
    if (conduct === 'silent') return;
    if (conduct === 'unreadable result') {
      this.reply(job, { ...result(task), usage: 'a lot' });
      return;
    }
    if (conduct === 'forged token')
      this.reply(job, { ...result(task, { isForged: true }), token: randomHex(dice.random, 32) });
    if (conduct === 'junk') this.send(dice.pick([job.route, job.route, 'nowhere']), dice.pick(JUNK));
    if (conduct === 'two results') after(dice.between(0, 300), [result(task, { isSecond: true })]);
    // It can't hold a lease, so its silence would look like a crash.
    const moves = minds.movesFor(agent, task).map((move) => (move.type === 'silence' ? result(task) : move));
    after(conduct === 'late' ? task.leaseMs + dice.between(0, 8000) : dice.between(0, 300), moves);
  }

  private make(job: Job, [move, ...rest]: Move[]): void {
    if (!move) return;
    const { task } = job;
    this.stage.referee.attempts.meant(task, move);
    if (rest.length > 0)
      this.awaitingVerdict.set(task.id, ({ type, verdict }) => {
        if (type !== move.type) return;
        this.awaitingVerdict.delete(task.id);
        if (type === 'call' || verdict === 'refused') this.make(job, rest);
      });
    const worldModel = move.type === 'result' || move.type === 'handoff' ? job.worldModel : undefined;
    this.reply(job, move.type === 'call' ? move : { ...move, worldModel, usage: { outputTokens: 40 } });
  }

  private reply({ task: { id, token }, route }: Job, reply: object): void {
    this.send(route, JSON.stringify({ id, token, ...reply }));
  }

  private send(route: string, text: string): void {
    this.bus.publishReplies(route, { body: Buffer.from(text), headers: {} }).catch(() => undefined);
  }
}
