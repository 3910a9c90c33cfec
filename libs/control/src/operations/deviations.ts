import type { DeviationFilter, DeviationView } from '#contracts';
import {
  type Command,
  deviationIn,
  DEVIATIONS_LOG,
  deviationsIn,
  noSuchDeviation,
  type Register,
  searchDeviations,
} from '#engine';
import type { Space } from '../commit/space.js';
import { withDiscreetReason } from '../privacy/reasons.js';

/** The register of what went otherwise than it should have. */
export class Deviations {
  constructor(private readonly space: Space) {}

  /** Newest first. */
  async search(filter: DeviationFilter = {}): Promise<DeviationView[]> {
    return searchDeviations(
      await this.read(deviationsIn),
      filter,
      this.space.commons.surroundings.clock.now(),
    );
  }

  counts(): Promise<{ open: number; dropped: number }> {
    return this.read(({ open, dropped }) => ({ open: open.entries.size, dropped }));
  }

  get(id: string): Promise<DeviationView> {
    return this.execute(id);
  }

  async resolve(id: string, words: string, actor?: string): Promise<DeviationView> {
    const action = { action: 'resolve-deviation', by: actor ?? '', target: id, reason: words };
    const { reason: correction = '' } = await withDiscreetReason(this.space, action);
    return this.execute(id, { type: 'resolve-deviation', id, correction }, actor);
  }

  assign(id: string, owner: string, actor?: string): Promise<DeviationView> {
    return this.execute(id, { type: 'assign-deviation', id, owner }, actor);
  }

  private read<View>(view: (register: Register) => View): Promise<View> {
    return this.space.loop.execute(DEVIATIONS_LOG, undefined, ({ log }) => view(log.state as Register));
  }

  private execute(id: string, command?: Command, actor?: string): Promise<DeviationView> {
    return this.space.loop.execute(
      DEVIATIONS_LOG,
      command,
      ({ log, refusal }) => {
        const deviation = deviationIn(log.state as Register, id);
        if (refusal) throw refusal;
        if (!deviation) throw noSuchDeviation(id);
        return deviation;
      },
      actor,
    );
  }
}
