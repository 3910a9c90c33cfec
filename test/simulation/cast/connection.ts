import { sleep } from '#clock';
import { DEFAULT_NAMESPACE, Refusal, type RunView } from '#contracts';
import type { Operations } from '#control';
import type { Stage } from '../stage.js';
import type { Fleet } from './fleet.js';

/** How people and programs reach the fleet: each call through either coordinator. */
export class Connection {
  /** How many of them have not finished yet. */
  busy = 0;
  private readonly attended = new Set<string>();

  constructor(
    private readonly stage: Stage,
    private readonly fleet: Fleet,
  ) {}

  spawn(work: Promise<unknown>): void {
    this.busy += 1;
    this.stage.world.spawn(work.finally(() => (this.busy -= 1)));
  }

  /** Does the work, unless it is under way. In the storm it is often put off. */
  serve(subject: string, work: () => Promise<unknown>): void {
    const { world } = this.stage;
    if (this.attended.has(subject) || (world.isStormy && world.dice.chance(0.5))) return;
    this.attended.add(subject);
    this.spawn(work().finally(() => this.attended.delete(subject)));
  }

  expectGone(id: string, refusal: Refusal): void {
    const { world, referee } = this.stage;
    if (refusal.code !== 'not-found') throw refusal;
    if (!referee.ledger.pruned.has(id)) world.fail(1, `A client was told: ${refusal.message}`);
  }

  show(call: (api: Operations) => Promise<RunView>): Promise<RunView | Refusal> {
    return this.insist(async (api) => {
      const check = this.stage.referee.expectView();
      const view = await call(api);
      this.stage.world.note(`client sees ${view.id} ${view.state}`);
      check(view);
      return view;
    });
  }

  /** Tries again for as long as the answer is `unavailable`, or the coordinator dies without one. */
  async insist<Answer>(call: (api: Operations) => Promise<Answer>): Promise<Answer | Refusal> {
    const { world } = this.stage;
    for (;;) {
      try {
        return await this.ask(call);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        world.count('outcome', `request refused: ${error.code}`);
        world.note(`client is refused: ${error.code}`);
        if (error.code !== 'unavailable') return error;
      }
      await sleep(world.clock, world.dice.between(1, 800));
    }
  }

  private ask<Answer>(call: (api: Operations) => Promise<Answer>): Promise<Answer> {
    const { host, service } = this.stage.world.dice.pick(this.fleet.coordinators);
    return new Promise((resolve, reject) => {
      const hangUp = (): void => reject(new Refusal('unavailable', 'The connection was lost.'));
      if (!host.isAlive) {
        hangUp();
        return;
      }
      const forget = host.onDeath(hangUp);
      host.enter(() => call(service.in(DEFAULT_NAMESPACE)).then(resolve, reject).finally(forget));
    });
  }
}
