import type { ActionPlace } from '#contracts';
import { createRun, type Event, evolveRun, placeOf, type Run, type RunEvent } from '#engine';

/** Derives where each event of a run stands in its trace. It must hear them all, in order. */
export class Places {
  private run: Run | undefined;
  private readonly places = new WeakMap<Event, ActionPlace>();

  constructor(private readonly id: string) {}

  hear(event: RunEvent): void {
    // A step that is set aside leaves its path with this very event.
    const before = this.run?.nodes.get(event.node);
    if (event.type === 'run-submitted') this.run = createRun(this.id, event);
    else if (this.run) evolveRun(this.run, event);
    if (this.run) this.places.set(event, placeOf(this.run, before ?? this.run.nodes.get(event.node)));
  }

  of(event: Event): ActionPlace | undefined {
    return this.places.get(event);
  }
}
