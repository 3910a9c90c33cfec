import { sleep } from '#clock';
import { Refusal } from '#contracts';
import type { Operations } from '#control';
import { ECHO } from '../scenario/team.js';
import type { Stage } from '../stage.js';
import type { Connection } from './connection.js';

const FORESEEN = new Set(['mailbox-full', 'no-mailbox', 'thread-busy', 'not-found']);

/** The clients that write to agents, publish on topics and archive threads. */
export class Writers {
  constructor(
    private readonly stage: Stage,
    private readonly connection: Connection,
  ) {}

  begin(): void {
    const { world, scenario } = this.stage;
    const { dice } = world;
    const agent = (): string => dice.pick(scenario.agents.slice(0, 3)).name;
    for (let left = dice.between(1, 4); left > 0; left--) {
      const sent = `letter-${left}`;
      const letter = { to: agent(), act: dice.pick(['request', 'request', 'inform', 'done']), body: sent };
      this.send(sent, (api, options) => api.mail.send(letter, options));
    }
    for (const topic of [ECHO, dice.pick(['news.good', 'news', 'other.good'])])
      this.send(topic, (api, options) => api.topics.publish({ topic, body: { sent: topic } }, options));
    const [owner, thread] = [agent(), dice.pick(['main', 'ada'])];
    this.within(scenario.stormMs, (api) => api.threads.archive(owner, thread));
  }

  /** Sometimes twice, under one idempotency key. */
  private send(
    idempotencyKey: string,
    call: (api: Operations, options: { idempotencyKey: string }) => Promise<{ id: string }>,
  ): void {
    const { world, referee } = this.stage;
    for (const withinMs of world.dice.pick([[100], [2000], [100, 100]]))
      this.within(withinMs, async (api) => referee.posts.confirmed((await call(api, { idempotencyKey })).id));
  }

  private within(mostMs: number, call: (api: Operations) => Promise<unknown>): void {
    const { clock, dice } = this.stage.world;
    const work = async (): Promise<void> => {
      await sleep(clock, dice.between(0, mostMs));
      const answer = await this.connection.insist(call);
      if (answer instanceof Refusal && !FORESEEN.has(answer.code)) throw answer;
    };
    this.connection.spawn(work());
  }
}
