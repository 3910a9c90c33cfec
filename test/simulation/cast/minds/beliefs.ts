import { sleep } from '#clock';
import type { TaskMessage, WorldModel } from '#contracts';
import type { AgentHandler } from '#worker';
import { SOURCE } from '../../scenario/calibration.js';
import type { Stage } from '../../stage.js';
import type { Host } from '../host.js';

const FIRST_VERSION = 'v1';
const RELOADING = [
  'believer reloads',
  'believer reloads',
  'believer reloads',
  'believer fails to reload',
  'believer relapses',
] as const;

const modelOf = (version: string): WorldModel => ({ sources: { [SOURCE]: version } });

/** What one instance of a worker's agent believes, and how it takes being told to reload. */
export class Believer {
  private version: string;
  private readonly habit: (typeof RELOADING)[number];

  constructor(
    private readonly stage: Stage,
    private readonly host: Host,
  ) {
    const { dice } = stage.world;
    // Until a version is published, an agent that is ahead only disagrees with the others.
    this.version = stage.referee.standing.published ?? dice.pick([FIRST_VERSION, FIRST_VERSION, 'v2']);
    this.habit = dice.pick(RELOADING);
  }

  get handler(): Pick<AgentHandler, 'worldModel' | 'onReload'> {
    return { worldModel: () => modelOf(this.version), onReload: (wanted) => this.reload(wanted) };
  }

  begins(task: TaskMessage): void {
    this.stage.referee.drift.believed(task, this.version);
  }

  private async reload({ sources }: WorldModel): Promise<void> {
    const { world } = this.stage;
    const { clock } = this.host;
    const old = this.version;
    world.count('habit', this.habit);
    await sleep(clock, world.dice.between(0, 500));
    if (this.habit === 'believer fails to reload') throw new Error('The source is out of reach.');
    this.version = sources?.[SOURCE] ?? old;
    if (this.habit === 'believer relapses' && world.isStormy)
      clock.after(world.dice.between(1, 300), () => (this.version = old));
  }
}

/** A plain consumer says no hello, so it can stay stale while its agent's workers confirm. */
export function plainBelief({ world, referee }: Stage, task: TaskMessage, isStale: boolean): WorldModel {
  const version = (isStale ? undefined : referee.standing.published) ?? FIRST_VERSION;
  if (isStale) world.count('habit', 'believer stays stale');
  referee.drift.believed(task, version);
  return modelOf(version);
}
