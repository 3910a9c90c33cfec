import { type JudgeBreaker, type Policy, POLICY_LOG, verdictOn } from '#engine';
import type { BlobStore, Commit, NamespaceArchive, NamespaceStore } from '#store';
import { PushCourier, type PushRules } from '../a2a/push-courier.js';
import { withArchive } from '../archive/both-homes.js';
import { RunLogs } from '../archive/run-logs.js';
import type { Calm } from '../calm.js';
import type { Surroundings } from '../dependencies.js';
import { EvidenceRoom } from '../freezes/evidence.js';
import { logReminders } from '../freezes/reminders.js';
import type { Parking } from '../intake/parking.js';
import type { LogCache } from '../logs/log-cache.js';
import type { PausedReaders } from '../logs/paused-readers.js';
import { OwedExports } from '../readings/owed-exports.js';
import type { RunExporter } from '../readings/run-exporter.js';
import { logFailure } from '../routines.js';
import { Affinity } from './affinity.js';
import { type Changes, erasedIn } from './changes.js';
import { type CommitListener, CommitLoop, type Done } from './commit-loop.js';
import type { Draft } from './draft.js';
import { Outbox } from './outbox.js';
import type { Releases } from './releases.js';
import { markRestarts } from './restarts.js';
import type { Tallies } from './tallies.js';
import { WebhookCourier } from './webhook-courier.js';
import type { Webhooks } from '../outbound/webhooks.js';

/** What the namespaces of one coordinator share. */
export interface Commons {
  surroundings: Surroundings;
  cache: LogCache;
  pausedReaders: PausedReaders;
  changes: Changes;
  calm: Calm;
  releases: Releases;
  exporters: RunExporter[];
  tallies: Tallies;
  parking: Parking;
  webhooks: Webhooks;
  blobs: BlobStore;
  /** Where others reach the coordinators, with no slash at the end. */
  publicUrl: () => string;
  /** The same, for agents. */
  internalUrl: () => string;
  pushes: PushRules;
}

/** One namespace in one coordinator: its commit loop, and all that follows a commit. */
export class Space implements CommitListener {
  /** Reading a run's log through it reaches the archive too. */
  readonly store: NamespaceStore;
  readonly archive: NamespaceArchive | undefined;
  /** It knows Redis only. For a run that may have closed long ago, there is `runLogs`. */
  readonly loop: CommitLoop;
  readonly runLogs: RunLogs = new RunLogs(this);
  readonly outbox: Outbox;

  constructor(
    readonly name: string,
    readonly commons: Commons,
  ) {
    const { surroundings, cache } = commons;
    const store = surroundings.store.namespace(name);
    this.archive = surroundings.archive?.namespace(name);
    this.store = this.archive ? withArchive(store, this.archive) : store;
    this.loop = new CommitLoop(name, surroundings, cache, this);
    this.outbox = new Outbox(
      this.loop,
      surroundings,
      new WebhookCourier(this),
      new Affinity(this),
      new EvidenceRoom(this),
      new PushCourier(this),
      new OwedExports(this),
    );
  }

  /** The policy as of now. */
  policy(): Promise<Policy> {
    return this.loop.execute(POLICY_LOG, undefined, ({ policy }) => policy);
  }

  /** A notice is its coordinator's id and some notes, with spaces between. */
  hear(notice: string): void {
    const { changes, surroundings } = this.commons;
    if (notice.startsWith(`${surroundings.id} `)) return;
    const [from = '', ...notes] = notice.split(' ');
    changes.hear(this.name, notes);
    for (const run of erasedIn(notes)) this.forget(run);
    this.loop.rightOfWay.hear(from, notes);
  }

  committing(drafts: Draft[]): void {
    for (const exporter of this.commons.exporters) exporter.promise(drafts);
  }

  committed(drafts: Draft[], result: Done, policy: Policy, commit: Commit): void {
    const { cache, changes, surroundings } = this.commons;
    for (const { log, events } of drafts) {
      if (events.length > 0) surroundings.observer.committed?.(this.name, log.id, events, log.run);
      if (log.sealing.holdsErased) this.forget(log.id);
    }
    for (const draft of drafts) logReminders(surroundings.logger, this.name, draft);
    for (const draft of drafts) markRestarts(this, draft);
    if (result.outbox.length > 0) {
      this.commons.releases.noteAmong(this.name, result.outbox, drafts, commit.nowMs);
      const fresh = new Map(drafts.map(({ log }) => [log.id, log]));
      this.outbox.sendAll(result.outbox, fresh, (log) => cache.get(this.name, log), policy);
    }
    for (const [agent, window] of Object.entries(result.windows)) {
      const windowFromMs = commit.gates[agent]?.window.fromMs ?? 0;
      this.judge({ type: 'judge-breaker', agent, window, windowFromMs }, drafts, policy);
    }
    changes.committed(this.name, drafts);
    this.commons.tallies.count(this.name, drafts, commit.nowMs);
    for (const exporter of this.commons.exporters) exporter.takeClosed(this, drafts);
  }

  troubled(): void {
    this.commons.calm.disturb();
  }

  /** Only for the sake of memory: a copy that is missed here fails its guard when it is next used. */
  private forget(run: string): void {
    this.commons.cache.delete(this.name, run);
    this.commons.pausedReaders.forget(this.name, run);
  }

  /** Here rather than in a patrol, so that a failing agent is spared from the very next commit on. */
  private judge(command: JudgeBreaker, drafts: Draft[], policy: Policy): void {
    const { surroundings } = this.commons;
    if (!verdictOn(policy, command, surroundings)) return;
    this.loop
      .execute(POLICY_LOG, { ...command, lastFailure: lastFailureOf(command.agent, drafts) }, () => undefined)
      .catch((error: unknown) => logFailure(surroundings.logger, error, 'A breaker could not be changed.'));
  }
}

function lastFailureOf(agent: string, drafts: Draft[]): JudgeBreaker['lastFailure'] {
  for (const { log, effects } of drafts.toReversed()) {
    for (const effect of effects) {
      if (effect.type === 'release' && effect.agent === agent && effect.call?.code)
        return { code: effect.call.code, run: log.id };
    }
  }
  return undefined;
}
