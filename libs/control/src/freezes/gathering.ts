import { type Evidence, EVIDENCE_FORMAT, formatTime, messageOf } from '#contracts';
import { type Freeze, freezeView, INDEX, Recollection, type RunEvent } from '#engine';
import type { Space } from '../commit/space.js';
import { instancesOf } from '../intake/presence.js';
import { TraceReader } from '../logs/trace-reader.js';
import { Deviations } from '../operations/deviations.js';
import { isUnavailable } from '../routines.js';
import { abridge, sizeOf, withhold } from './abridge.js';
import { openRuns, runsAtGate, runsIn } from './covered-runs.js';
import { DeviationLog } from './deviation-log.js';

/** The search for a freeze's runs ends at either. */
const MAX_READ = { runs: 1000, bytes: 256 * 1024 * 1024 };
/** A frozen agent may have nothing open, so its last few runs are shown too, if they are among the latest. */
const EARLIER = { shown: 3, searched: 100 };
const RUNS_READ_TOGETHER = 10;
const EVENTS_READ_TOGETHER = 1000;
/** The rest of the room is for the deviations, the agents and the notes of what was cut. */
const SHARE_FOR_RUNS = 0.75;
const SHARE_FOR_DEVIATIONS = 0.1;
const MAX_CUTS = 100;

/** Puts together the evidence of one freeze. It reads the traces itself, so that the commit loop is never held up. */
export class Gathering {
  private readonly runs: Evidence['runs'] = [];
  private readonly cuts: string[] = [];
  private readonly agents = new Set<string>();
  private readonly seen = new Set<string>();
  private readonly deviations: DeviationLog;
  private readonly maxBytes: number;
  private usedBytes = 0;
  private readBytes = 0;
  /** Why no more runs are taken. */
  private limit: string | undefined;

  constructor(
    private readonly space: Space,
    private readonly freeze: Freeze,
  ) {
    this.deviations = new DeviationLog(freeze);
    this.maxBytes = space.commons.surroundings.limits.maxEvidenceBytes;
  }

  async evidence(): Promise<Evidence> {
    const { space, freeze, runs, cuts } = this;
    if (freeze.scope === 'agent') this.agents.add(freeze.target);
    await (freeze.scope === 'run' ? this.takeFamily() : this.takeCovered());
    if (freeze.scope === 'namespace')
      for (const name of (await space.policy()).catalog.Agent.keys()) this.agents.add(name);
    const unlisted = cuts.splice(MAX_CUTS).length;
    if (unlisted > 0) cuts.push(`${unlisted} more cuts of this kind are not listed.`);
    if (this.limit) cuts.push(`Further runs are left out: ${this.limit}.`);
    return {
      format: EVIDENCE_FORMAT,
      namespace: space.name,
      freeze: freezeView(freeze),
      asOf: freeze.hlc,
      sealedAt: formatTime(space.commons.surroundings.clock.now()),
      deviations: await this.deviationsInvolved(),
      agents: await this.agentsInvolved(),
      runs,
      cuts,
    };
  }

  /** The run, and all its descendants, closed or not. */
  private async takeFamily(): Promise<void> {
    const ids = [this.freeze.target];
    for (const id of ids) {
      const recollection = await this.recall(id, (child) => ids.push(child));
      if (recollection) this.take(recollection);
    }
  }

  private async takeCovered(): Promise<void> {
    const { scope, target } = this.freeze;
    const isInvolved = (recollection: Recollection): boolean =>
      scope === 'namespace' || recollection.agents().includes(target);
    const earlier: Recollection[] = [];
    for await (const recollection of this.recallCandidates()) {
      if (!isInvolved(recollection)) continue;
      if (!recollection.run?.closed) this.take(recollection);
      else if (earlier.length < EARLIER.shown) earlier.push(recollection);
    }
    for (const recollection of earlier) this.take(recollection);
  }

  private async *recallCandidates(): AsyncGenerator<Recollection> {
    for await (const ids of this.candidates()) {
      while (ids.length > 0) {
        const recalled = await Promise.all(ids.splice(0, RUNS_READ_TOGETHER).map((id) => this.recall(id)));
        if (this.limit) return;
        yield* recalled.filter((recollection) => recollection !== undefined);
      }
    }
  }

  /** The likeliest first. Those that were open at the freeze may have closed since. */
  private async *candidates(): AsyncGenerator<string[]> {
    const { store } = this.space;
    const { scope, target, sinceMs } = this.freeze;
    if (scope === 'agent') {
      yield* runsAtGate(store, target);
      yield* runsIn(store, INDEX.frozen);
    }
    yield* openRuns(store);
    const closed = await store.range(INDEX.closed, { order: 'descending', limit: MAX_READ.runs + 1 });
    const closedSince = closed.filter(({ score }) => score >= sinceMs).length;
    yield closed.slice(0, closedSince + EARLIER.searched).map(({ member }) => member);
  }

  private async recall(id: string, onChild?: (id: string) => void): Promise<Recollection | undefined> {
    if (this.seen.has(id) || this.limit) return undefined;
    if (this.seen.size >= MAX_READ.runs || this.readBytes >= MAX_READ.bytes) {
      this.limit = `the search ends after ${MAX_READ.runs} runs, or ${MAX_READ.bytes} bytes of their traces`;
      return undefined;
    }
    this.seen.add(id);
    const reader = new TraceReader(this.space.store, id, 0, this.space.commons.surroundings.keys);
    const recollection = new Recollection(id, this.freeze);
    try {
      do {
        for (const event of ((await reader.next(EVENTS_READ_TOGETHER)) ?? []) as RunEvent[]) {
          if (!recollection.hear(event)) return recollection;
          if (event.type === 'child-started') onChild?.(event.data.run);
        }
      } while (reader.hasMore);
      return recollection;
    } catch (error) {
      if (isUnavailable(error)) throw error;
      this.cuts.push(`The run ${id} is left out, as it can't be read: ${messageOf(error)}`);
      return undefined;
    } finally {
      this.readBytes += reader.bytes;
    }
  }

  private take(recollection: Recollection): void {
    const { run } = recollection;
    if (!run || this.limit) return;
    const room = this.maxBytes * SHARE_FOR_RUNS - this.usedBytes;
    const whole = recollection.evidence(run, this.space.name);
    const isErasable = run.terms.subjects !== undefined;
    const abridged = abridge(isErasable ? withhold(whole) : whole, room);
    if (!abridged) {
      this.limit = `from ${run.id} on, they don't fit in the limit of ${this.maxBytes} bytes`;
      return;
    }
    this.runs.push(abridged.evidence);
    this.cuts.push(...abridged.cuts);
    if (isErasable)
      this.cuts.push(
        `The run ${run.id} has a subject, so its values are left to its trace, which can be erased.`,
      );
    this.deviations.take(run);
    this.usedBytes += abridged.bytes;
    for (const agent of recollection.agents()) this.agents.add(agent);
  }

  private async deviationsInvolved(): Promise<Evidence['deviations']> {
    const all = this.deviations.entries(await new Deviations(this.space).search(), this.agents);
    let room = this.maxBytes * SHARE_FOR_DEVIATIONS;
    const fitting = all.filter((deviation) => (room -= sizeOf(deviation)) >= 0);
    const left = all.length - fitting.length;
    if (left > 0)
      this.cuts.push(
        `${left} deviations are left out: they don't fit in the limit of ${this.maxBytes} bytes.`,
      );
    this.usedBytes += sizeOf(fitting);
    return fitting;
  }

  private async agentsInvolved(): Promise<Evidence['agents']> {
    const agents: Evidence['agents'] = [];
    let room = this.maxBytes - this.usedBytes - sizeOf([this.cuts, this.freeze]);
    for (const name of this.agents) {
      const agent = { name, instances: await instancesOf(this.space, name) };
      if ((room -= sizeOf(agent)) < 0) break;
      agents.push(agent);
    }
    const left = this.agents.size - agents.length;
    if (left > 0)
      this.cuts.push(`${left} agents are left out: they don't fit in the limit of ${this.maxBytes} bytes.`);
    return agents;
  }
}
