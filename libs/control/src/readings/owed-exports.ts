import { type Pointer, splitPointer } from '#contracts';
import type { Space } from '../commit/space.js';
import { retryDelayMs } from '../outbound/retries.js';
import type { ExportSink } from './run-exporter.js';

const PREFIX = 'export:';
/** How long one coordinator has to export a run, before any other may try too. */
const TURN_MS = 30_000;

/** The key says all that is needed, so a run that waits for a sink is not read again and again. */
export const exportKey = (sink: ExportSink['name'], closedAtMs: number): string =>
  `${PREFIX}${sink}:${closedAtMs}`;

export const isExport = (key: string): boolean => key.startsWith(PREFIX);

/** Hands one namespace's exports from its outbox to the exporters, which take them out once they are sent. */
export class OwedExports {
  constructor(private readonly space: Space) {}

  /** Answers how long to wait before handing it over again, or nothing once it is given up. */
  handOver(pointer: Pointer): number | undefined {
    const { exporters, surroundings } = this.space.commons;
    const [, sink, closedAtMs] = splitPointer(pointer).key.split(':');
    // Where this coordinator has no such sink, another may.
    const exporter = exporters.find(({ name }) => name === sink);
    if (retryDelayMs(surroundings.clock.now() - Number(closedAtMs)) === undefined) {
      exporter?.giveUp(this.space, pointer);
      return undefined;
    }
    exporter?.takeOwed(this.space, pointer);
    return TURN_MS;
  }
}
