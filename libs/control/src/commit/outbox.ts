import { partitionRoute, Unroutable } from '#bus';
import { HEADERS, type Pointer, splitPointer } from '#contracts';
import type { Outgoing, Policy } from '#engine';
import type { NamespaceStore } from '#store';
import type { PushCourier } from '../a2a/push-courier.js';
import { BoardAccess } from '../boards/board-access.js';
import { Errands } from '../boards/errands.js';
import type { Surroundings } from '../dependencies.js';
import type { EvidenceRoom } from '../freezes/evidence.js';
import { partitionOf } from '../intake/partitions.js';
import type { LoadedLog } from '../logs/loaded-log.js';
import { isExport, type OwedExports } from '../readings/owed-exports.js';
import { logFailure } from '../routines.js';
import type { Affinity } from './affinity.js';
import { type CommitLoop, REDELIVER_MS } from './commit-loop.js';
import type { WebhookCourier } from './webhook-courier.js';

const SWEEP_SIZE = 500;
const CEILING_RETRY_MS = 250;

type Of<Type extends Outgoing['type']> = Extract<Outgoing, { type: Type }>;

/** Sends what commits have promised. A pointer stays in the store until its message is safe with the receiver. */
export class Outbox {
  private readonly store: NamespaceStore;
  private readonly errands: Errands;
  private readonly inFlight = new Map<Pointer, Promise<void>>();

  constructor(
    private readonly loop: CommitLoop,
    private readonly surroundings: Surroundings,
    private readonly webhooks: WebhookCourier,
    private readonly affinity: Affinity,
    private readonly evidence: EvidenceRoom,
    private readonly pushes: PushCourier,
    private readonly exports: OwedExports,
  ) {
    this.store = surroundings.store.namespace(loop.namespace);
    this.errands = new Errands(new BoardAccess(loop, surroundings.limits));
  }

  /**
   * Sends what a commit put in the outbox. `fresh` holds the logs of that commit. An attempt's bytes never
   * change, so it can also be taken from a cached log; for all else the log is read through the loop.
   */
  sendAll(
    pointers: Pointer[],
    fresh: Map<string, LoadedLog>,
    cached: (log: string) => LoadedLog | undefined,
    policy: Policy,
  ): void {
    for (const pointer of pointers) {
      const { log: id, key } = splitPointer(pointer);
      const log = isExport(key) ? undefined : (fresh.get(id) ?? cached(id));
      const outgoing = log?.machine.render(log.state, key, this.loop.namespace);
      const isSure = log !== undefined && (fresh.has(id) || outgoing?.type === 'task');
      void this.track(pointer, () =>
        isSure ? this.send(pointer, outgoing, policy) : this.renderAndSend(pointer),
      );
    }
  }

  /** Sends again what is overdue, whoever left it. */
  async sweep(): Promise<void> {
    const now = this.surroundings.clock.now();
    for (let isFull = true; isFull;) {
      const pointers = await this.store.claim(
        'outbox',
        now,
        this.surroundings.clock.now() + REDELIVER_MS,
        SWEEP_SIZE,
      );
      for (const pointer of pointers) void this.track(pointer, () => this.renderAndSend(pointer));
      await this.loop.flush();
      isFull = pointers.length === SWEEP_SIZE;
    }
  }

  /** Resolves once all that is on its way now has arrived or failed. */
  async settled(): Promise<void> {
    await Promise.all(this.inFlight.values());
  }

  private track(pointer: Pointer, send: () => Promise<boolean>): Promise<void> {
    const sending =
      this.inFlight.get(pointer) ??
      send().then(
        (isDelivered) => {
          this.inFlight.delete(pointer);
          if (isDelivered) this.loop.markDelivered(pointer);
        },
        (error: unknown) => {
          this.inFlight.delete(pointer);
          this.surroundings.observer.sendFailed?.(this.loop.namespace);
          logFailure(this.surroundings.logger, error, 'A message stays in the outbox.');
        },
      );
    this.inFlight.set(pointer, sending);
    return sending;
  }

  private renderAndSend(pointer: Pointer): Promise<boolean> {
    const { log: id, key } = splitPointer(pointer);
    if (isExport(key)) return this.unlessPutOff(pointer, this.exports.handOver(pointer));
    return this.loop
      .execute(id, undefined, ({ log, policy }) => ({
        outgoing: log.machine.render(log.state, key, this.loop.namespace),
        policy,
      }))
      .then(({ outgoing, policy }) => this.send(pointer, outgoing, policy));
  }

  private async send(pointer: Pointer, outgoing: Outgoing | undefined, policy: Policy): Promise<boolean> {
    if (!outgoing) return true;
    const { log } = splitPointer(pointer);
    switch (outgoing.type) {
      case 'task':
        return this.sendTask(log, outgoing);
      case 'webhook':
        return this.unlessPutOff(pointer, await this.webhooks.deliver(pointer, outgoing, policy));
      case 'push':
        return this.unlessPutOff(pointer, await this.pushes.deliver(log, outgoing));
      case 'seal':
        return this.evidence.seal(outgoing.freeze).then(() => true);
      case 'command':
        return this.unlessPutOff(pointer, await this.sendCommand(log, outgoing));
      default:
        return this.unlessPutOff(pointer, await this.errands.run(outgoing));
    }
  }

  private async unlessPutOff(pointer: Pointer, waitMs: number | undefined): Promise<boolean> {
    if (waitMs !== undefined) await this.store.postpone(pointer, this.surroundings.clock.now() + waitMs);
    return waitMs === undefined;
  }

  private async sendTask(
    run: string,
    { agent, contract, body, hash, hlc, traceparent, affinity }: Of<'task'>,
  ): Promise<boolean> {
    const { bus, clock, partitions } = this.surroundings;
    const { namespace } = this.loop;
    const headers = { [HEADERS.hash]: hash, [HEADERS.hlc]: hlc, [HEADERS.traceparent]: traceparent };
    const message = {
      body: Buffer.from(body),
      headers,
      replyTo: partitionRoute(partitionOf(run, partitions)),
    };
    const routing = affinity === undefined ? 'shared' : await this.affinity.send(agent, affinity, message);
    if (routing !== 'shared') return routing === 'sent';
    try {
      await bus.publishTask({ namespace, agent, contract }, message);
    } catch (error) {
      if (!(error instanceof Unroutable)) throw error;
      // The queue is gone, and with it the tasks that were sent before this one.
      const { wasMissing } = await bus.declareAgent(namespace, agent);
      await bus.publishTask({ namespace, agent, contract }, message);
      if (wasMissing) await this.store.resendUnbegun(agent, clock.now(), 0, Number.MAX_SAFE_INTEGER);
    }
    return true;
  }

  /** Answers how long to wait before trying again, or nothing once it has been decided. */
  private async sendCommand(source: string, outgoing: Of<'command'>): Promise<number | undefined> {
    const { log, command, ifTaken, ifRefused, waitsAtCeiling } = outgoing;
    const refusal = await this.loop.execute(log, command, (settled) => settled.refusal);
    if (waitsAtCeiling && refusal?.code === 'ceiling-reached') return CEILING_RETRY_MS;
    const report = refusal ? ifRefused?.(refusal.failure) : ifTaken;
    if (report) await this.loop.execute(source, report, () => undefined);
    else if (refusal)
      this.surroundings.logger.warn({ log, command: command.type, code: refusal.code }, refusal.message);
    return undefined;
  }
}
