import { type Effect, messageOf, Refusal } from '#contracts';
import {
  type Ceiling,
  type Command,
  type Decision,
  type Event,
  namespaceLimits,
  type Policy,
  refused,
} from '#engine';
import type { LogCommit } from '#store';
import type { Surroundings } from '../dependencies.js';
import type { LoadedLog } from '../logs/loaded-log.js';
import type { Job } from './job.js';

/** A log that never closes is restated once it has this many entries. */
const RESTATE_AT_LENGTH = 1000;

export interface Decided {
  job: Job;
  refusal: Refusal | undefined;
  hasWritten: boolean;
  ceilings: Ceiling[] | undefined;
}

/** All that one batch has decided about one log. The log in memory is ahead of the store until it is committed. */
export class Draft {
  readonly decided: Decided[] = [];
  readonly events: Event[] = [];
  readonly effects: Effect[] = [];
  private readonly entries: string[] = [];
  private readonly expectedHead: string;
  private readonly bytesBefore: number;
  private readonly stateBefore: string | undefined;
  private unhalted: string[] | undefined;

  constructor(
    readonly log: LoadedLog,
    private readonly namespace: string,
    private readonly surroundings: Surroundings,
  ) {
    this.expectedHead = log.head;
    this.bytesBefore = log.bytes;
    this.stateBefore = log.run?.state;
    // Also for a mere reading, since what is read may be sent on, and cause an event in another log.
    if (log.hlc) surroundings.hlc.observe(log.hlc);
  }

  get addedBytes(): number {
    return this.log.bytes - this.bytesBefore;
  }

  get hasChangedState(): boolean {
    return this.log.run?.state !== this.stateBefore;
  }

  /** Throws if not even a quarantine can be decided. The log in memory may then be half changed. */
  add(job: Job, policy: Policy): void {
    const decision = job.command ? this.decideOrQuarantine(job.command, job.actor, policy) : { events: [] };
    const { events, refusal, ceilings, effects = [], unhalted } = decision;
    this.decided.push({ job, refusal, hasWritten: events.length > 0, ceilings });
    if (events.length > 0) {
      const written = this.log.append(events);
      // One by one, as a decision can have more of them than a call has room for arguments.
      for (const entry of written.entries) this.entries.push(entry);
      for (const effect of written.effects) this.effects.push(effect);
      for (const event of events) this.events.push(event);
      if (this.log.hlc) this.surroundings.hlc.observe(this.log.hlc);
    }
    for (const effect of effects) this.effects.push(effect);
    this.unhalted ??= unhalted;
  }

  seal(policy: Policy): LogCommit {
    const { log, expectedHead, effects, unhalted, surroundings } = this;
    const commit: LogCommit = { log: log.id, expectedHead, effects, unhalted };
    if (this.entries.length === 0) return commit;
    const isLong = log.machine.wantsSnapshot?.(log.state) ?? log.length >= RESTATE_AT_LENGTH;
    const restated = isLong
      ? log.restate({ hlc: surroundings.hlc.tick(), at: surroundings.clock.now() })
      : undefined;
    commit.append = { entries: restated ?? this.entries, head: log.head, replace: restated !== undefined };
    commit.dataKey = log.sealing.takeChange();
    const ceilings = this.decided
      .find((one) => one.ceilings)
      ?.ceilings?.map(({ index, limit }) => ({ index, limit }));
    if (!ceilings) return commit;
    const { limits } = surroundings;
    commit.admission = {
      ceilings,
      maxBytes: namespaceLimits(policy, limits).maxBytes,
      maxMemoryPercent: limits.maxMemoryPercent,
    };
    return commit;
  }

  private decideOrQuarantine(command: Command, actor: string | undefined, policy: Policy): Decision {
    try {
      return this.decide(command, actor, policy);
    } catch (error) {
      if (!this.log.run) throw error;
      const { namespace, log } = this;
      this.surroundings.logger.error(
        { err: error, namespace, run: log.id },
        'A decision threw, so its run is quarantined.',
      );
      const message = `Deciding the command ${command.type} failed: ${messageOf(error)}`;
      const decision = this.decide({ type: 'quarantine', message }, undefined, policy);
      return { ...decision, refusal: new Refusal('internal', message) };
    }
  }

  private decide(command: Command, actor: string | undefined, policy: Policy): Decision {
    const { log, namespace } = this;
    if (log.isArchived && command.type === 'start')
      return refused(
        new Refusal('idempotency-conflict', `This started the run ${log.id}, which is archived.`),
      );
    const { clock, hlc, random, limits, restoredAtMs, keys } = this.surroundings;
    const context = {
      namespace,
      now: clock.now(),
      hlc: hlc.tick(),
      random,
      policy,
      limits,
      logBytes: log.bytes,
      restoredAtMs,
      actor,
      hasEncryptionKey: keys.isSet,
      pseudonymOf: keys.pseudonymOf,
    };
    return log.machine.decide(log.state, command, context);
  }
}
