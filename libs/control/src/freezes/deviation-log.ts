import type { DeviationView } from '#contracts';
import { deviationsOf, type Freeze, type Run } from '#engine';

/** The deviations of a freeze's runs and agents, as they stood at that moment. */
export class DeviationLog {
  /** The traces have those too that were still on their way to the register. */
  private readonly traced = new Map<string, DeviationView>();
  private readonly runs = new Set<string | undefined>();

  constructor(private readonly freeze: Freeze) {}

  take(run: Run): void {
    this.runs.add(run.id);
    for (const deviation of deviationsOf(run)) this.traced.set(deviation.id, deviation);
  }

  /** Those of the bundle's runs come first. */
  entries(registered: DeviationView[], agents: Set<string | undefined>): DeviationView[] {
    const { scope, sinceMs } = this.freeze;
    const isBefore = (time: string | undefined): boolean => time !== undefined && Date.parse(time) <= sinceMs;
    const entries = new Map(this.traced);
    for (const deviation of registered) {
      const { correction, correctedAt, owner, ...found } = deviation;
      const isInvolved = scope === 'namespace' || this.runs.has(found.run) || agents.has(found.agent);
      if (!isInvolved || !isBefore(found.detectedAt)) continue;
      const isAsItWas = found.state === 'open' || isBefore(correctedAt);
      if (isAsItWas) entries.set(found.id, deviation);
      else if (!entries.has(found.id)) entries.set(found.id, { ...found, state: 'open' });
    }
    return [...entries.values()];
  }
}
