import type { FreezeScope } from '#contracts';
import { type Event, type Freeze, POLICY_LOG } from '#engine';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import type { Trace } from './trace.js';

export type StandingFreeze = Pick<Freeze, 'scope' | 'target' | 'interrupts' | 'sinceMs' | 'expiresAtMs'>;

/** The freezes and the source's version, in the order of the store's commits, whatever a run has been told of them. */
export class Standing implements Check {
  published: string | undefined;
  onFreeze: ((freeze: StandingFreeze) => void) | undefined;
  private readonly freezes = new Map<string, StandingFreeze>();
  private readonly imposed: string[] = [];

  constructor(private readonly world: World) {}

  /** Those of runs end with their runs. */
  get hasWideFreezes(): boolean {
    return [...this.freezes.values()].some(({ scope }) => scope !== 'run');
  }

  otherEvent(log: string, { type, data }: Event): void {
    if (log !== POLICY_LOG) return;
    if (type === 'source-published') this.published = (data as { version: string }).version;
    if (type !== 'freeze-imposed' && type !== 'freeze-lifted') return;
    const freeze = data as StandingFreeze;
    const name = `${freeze.scope} ${freeze.target}`;
    if (type === 'freeze-lifted') return void this.freezes.delete(name);
    this.world.count('outcome', `freeze of ${freeze.scope}`);
    this.freezes.set(name, freeze);
    this.imposed.push(name);
    this.onFreeze?.(freeze);
  }

  /** Its own, its ancestors' and the namespace's, which spares Muster's own questions. */
  overRun({ id, terms }: Trace): StandingFreeze[] {
    const isQuestion = terms.isUncounted === true && terms.ancestors === undefined;
    const names = [id, ...(terms.ancestors ?? [])].map((run) => `run ${run}`);
    return [...names, ...(isQuestion ? [] : ['namespace '])].flatMap((name) => this.freezes.get(name) ?? []);
  }

  overTask(trace: Trace, agent: string | undefined): StandingFreeze[] {
    const own = agent === undefined ? undefined : this.freezes.get(`agent ${agent}`);
    return [...this.overRun(trace), ...(own ? [own] : [])];
  }

  /** Call it as a person asks. If they are told that it is done, the freeze must have stood at some moment since. */
  expectFreeze(scope: FreezeScope, target: string): () => void {
    const name = `${scope} ${target}`;
    const [stood, from] = [this.freezes.has(name), this.imposed.length];
    return () => {
      if (!stood && !this.imposed.includes(name, from))
        this.world.fail(4, `The freeze of the ${name} was answered, and never committed.`);
    };
  }

  leftovers(): string[] {
    return [...this.freezes.keys()].map((name) => `the freeze of the ${name}`);
  }
}
