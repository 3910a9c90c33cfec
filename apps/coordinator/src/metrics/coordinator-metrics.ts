import type { Registry } from 'prom-client';
import type { Leak } from '#contracts';
import type { Observer } from '#control';
import {
  type BoardFact,
  DEVIATIONS_LOG,
  type Event,
  isBoardLog,
  POLICY_LOG,
  type PolicyFact,
  type RegisterFact,
  type Run,
  type RunEvent,
  SCHEDULE_PREFIX,
  type WorldFact,
} from '#engine';
import { blobMetrics } from './blob-metrics.js';
import { BoardMetrics } from './board-metrics.js';
import { CalibrationMetrics } from './calibration-metrics.js';
import { DeviationMetrics } from './deviation-metrics.js';
import { type ExportMetrics, exportMetrics } from './export-metrics.js';
import { FreezeMetrics } from './freeze-metrics.js';
import { Instruments, seconds } from './instruments.js';
import { PatternMetrics } from './pattern-metrics.js';
import { PrivacyMetrics } from './privacy-metrics.js';
import { RouteMetrics } from './route-metrics.js';
import { RecordMetrics } from './record-metrics.js';
import { RunMetrics } from './run-metrics.js';
import { SafeguardMetrics } from './safeguard-metrics.js';

const COMMIT_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5];
const BATCH_SIZES = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512];

const instrumentsOf = (make: Instruments) => ({
  refused: make.counter(
    'muster_runs_refused_total',
    ['namespace', 'limit'],
    'Runs that were refused at the door.',
  ),
  breakers: make.counter(
    'muster_breaker_transitions_total',
    ['namespace', 'agent', 'to'],
    'Breakers that opened or closed.',
  ),
  incidents: make.counter('muster_incidents_total', ['namespace'], 'Incidents that were opened.'),
  firings: make.counter(
    'muster_schedule_firings_total',
    ['namespace', 'schedule', 'outcome'],
    'What schedules did when they were due.',
  ),
  replies: make.counter('muster_replies_total', ['type', 'verdict'], "Agents' replies that were handled."),
  parked: make.counter('muster_messages_parked_total', ['kind'], 'Messages that were parked.'),
  evicted: make.counter('muster_parked_evictions_total', [], 'Parked messages that newer ones pushed out.'),
  pushes: make.counter(
    'muster_push_deliveries_total',
    ['namespace', 'outcome'],
    'Tries at an A2A push notification.',
  ),
  webhooks: make.counter(
    'muster_webhook_deliveries_total',
    ['namespace', 'outcome'],
    'Tries at calling a webhook.',
  ),
  commitSeconds: make.histogram(
    'muster_commit_duration_seconds',
    [],
    'The time that one commit took.',
    COMMIT_SECONDS,
  ),
  batchSize: make.histogram(
    'muster_commit_batch_commands',
    [],
    'Commands and readings in one commit.',
    BATCH_SIZES,
  ),
  misses: make.counter(
    'muster_commit_misses_total',
    [],
    'Commands that were decided again after a guard failed.',
  ),
});

/**
 * Counts what this coordinator did. Labels hold fixed words and the names of definitions, and a namespace comes
 * only with work that its definitions allowed, so no request or reply can add a series.
 */
export class CoordinatorMetrics implements Observer {
  readonly blobMoved: ReturnType<typeof blobMetrics>;
  readonly exported: ExportMetrics['exported'];
  readonly exportDropped: ExportMetrics['exportDropped'];
  private readonly of: ReturnType<typeof instrumentsOf>;
  private readonly ofRuns: Pick<RunMetrics, 'count'>[];
  private readonly boards: BoardMetrics;
  private readonly calibration: CalibrationMetrics;
  private readonly deviations: DeviationMetrics;
  private readonly privacy: PrivacyMetrics;
  private readonly records: RecordMetrics;
  private readonly freezes: FreezeMetrics;
  private readonly routes: RouteMetrics;

  constructor(registry: Registry) {
    const make = new Instruments(registry);
    this.privacy = new PrivacyMetrics(make);
    this.calibration = new CalibrationMetrics(make);
    this.routes = new RouteMetrics(make);
    this.records = new RecordMetrics(make);
    this.ofRuns = [
      this.routes,
      this.records,
      this.calibration,
      new RunMetrics(make),
      new PatternMetrics(make),
      new SafeguardMetrics(make),
      this.privacy,
    ];
    this.deviations = new DeviationMetrics(make);
    this.boards = new BoardMetrics(make);
    this.freezes = new FreezeMetrics(make);
    this.of = instrumentsOf(make);
    ({ exported: this.exported, exportDropped: this.exportDropped } = exportMetrics(make));
    this.blobMoved = blobMetrics(make);
  }

  leaksAudited(namespace: string, leaks: Leak[]): void {
    this.records.audited(namespace, leaks);
  }

  committed(namespace: string, log: string, events: Event[], run: Run | undefined): void {
    for (const event of events) {
      if (log === POLICY_LOG) this.calibration.countInPolicy(namespace, event as Event<WorldFact>);
      if (log === POLICY_LOG) this.routes.countInPolicy(namespace, event as PolicyFact);
      this.freezes.count(namespace, event);
      if (run) for (const metrics of this.ofRuns) metrics.count(namespace, run, event as RunEvent);
      else if (log === DEVIATIONS_LOG) this.deviations.count(namespace, event as RegisterFact);
      else if (isBoardLog(log)) this.boards.count(namespace, log, event as BoardFact);
      else this.count(namespace, log, event);
    }
  }

  batchCommitted({
    commands,
    misses,
    durationMs,
  }: Record<'commands' | 'misses' | 'durationMs', number>): void {
    this.of.commitSeconds.observe(seconds(durationMs));
    this.of.batchSize.observe(commands);
    if (misses > 0) this.of.misses.inc(misses);
  }

  runRefused(namespace: string, limit: string): void {
    this.of.refused.inc({ namespace, limit });
  }

  replyHandled(type: string, verdict: string): void {
    this.of.replies.inc({ type, verdict });
  }

  parked(kind: string, pushedOut: number): void {
    this.of.parked.inc({ kind });
    this.of.evicted.inc(pushedOut);
  }

  pushTried(namespace: string, outcome: string): void {
    this.of.pushes.inc({ namespace, outcome });
  }

  webhookTried(namespace: string, outcome: string): void {
    this.of.webhooks.inc({ namespace, outcome });
  }

  keysRewrapped(count: number): void {
    this.privacy.keysRewrapped(count);
  }

  keyMissed(): void {
    this.privacy.keyMissed();
  }

  private count(namespace: string, log: string, { type, data }: Event): void {
    switch (type) {
      case 'breaker-opened':
      case 'breaker-closed': {
        const { agent } = data as { agent: string };
        this.of.breakers.inc({ namespace, agent, to: type === 'breaker-opened' ? 'open' : 'closed' });
        break;
      }
      case 'incident-opened':
        this.of.incidents.inc({ namespace });
        break;
      case 'firing-started':
      case 'firing-queued':
      case 'firing-skipped':
      case 'firing-replaced': {
        const schedule = log.slice(SCHEDULE_PREFIX.length);
        this.of.firings.inc({ namespace, schedule, outcome: type.slice('firing-'.length) });
        break;
      }
    }
  }
}
