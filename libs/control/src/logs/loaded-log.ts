import type { Stamp } from '#clock';
import { type Effect, messageOf, type Refusal } from '#contracts';
import { type Event, type Machine, machineOf, type Run, type RunLog, runMachine } from '#engine';
import { ARCHIVED_HEAD, type LogSource } from '#store';
import { isKeyUnavailable, type KeyRing } from '../privacy/key-ring.js';
import { isArchiveDown, isUnavailable } from '../routines.js';
import { LogCodec } from './codec.js';
import type { Sealing } from './sealing.js';
import { HASH_MISMATCH, isUnreadable, unreadable } from './unreadable.js';

/** A log can be replaced by its snapshot between two pages, so one failed reading proves nothing. */
const READINGS = 3;

/** A log in memory: its state, and how far into the stored log that reaches. */
export class LoadedLog<State = unknown> {
  readonly machine: Machine<State>;
  state: State;
  seq = 0;
  hlc: Stamp | undefined;
  /** The store has let go of it, and keeps its id taken. It reads as a log that doesn't exist. */
  isArchived = false;
  private codec: LogCodec;

  /** @param keys Without them, a private run is read as if it were erased. */
  constructor(
    readonly id: string,
    private readonly keys?: KeyRing,
  ) {
    this.codec = new LogCodec(id, keys);
    this.machine = machineOf(id) as Machine<State>;
    this.state = this.machine.empty(id);
  }

  get head(): string {
    return this.isArchived ? ARCHIVED_HEAD : this.codec.head;
  }

  get bytes(): number {
    return this.codec.bytes;
  }

  get length(): number {
    return this.codec.length;
  }

  /** How many the stored log holds. */
  get events(): number {
    return this.codec.events;
  }

  get sealing(): Sealing {
    return this.codec.sealing;
  }

  /** Undefined for a log of another kind, and for a run that doesn't exist. */
  get run(): Run | undefined {
    return this.machine === (runMachine as Machine<unknown>) ? (this.state as RunLog).run : undefined;
  }

  /** Reads what is new. If the stored log doesn't continue this one, as after a failover, or has been erased, it starts over. */
  async catchUp(store: LogSource): Promise<this> {
    let trouble: Refusal | undefined;
    for (let reading = 0; reading < READINGS; reading++) {
      try {
        if ((await this.readOn(store)) && !this.sealing.holdsErased) return this;
        trouble = undefined;
      } catch (error) {
        if (isUnavailable(error) || isArchiveDown(error) || isKeyUnavailable(error)) throw error;
        trouble = isUnreadable(error) ? error : unreadable(this.id, messageOf(error));
      }
      this.forget();
    }
    throw trouble ?? unreadable(this.id, HASH_MISMATCH);
  }

  /** Applies the events of one decision, and gives what must be stored for them. */
  append(events: Event[]): { entries: string[]; effects: Effect[] } {
    const effects: Effect[] = [];
    for (const event of events) {
      this.evolve(event);
      effects.push(...this.machine.effects(this.state, event));
    }
    return { entries: this.codec.encode(events), effects };
  }

  /** Begins the stored log anew with one event that stands for all before it. Undefined if this kind has none. */
  restate(stamp: Pick<Event, 'hlc' | 'at'>): string[] | undefined {
    const fact = this.machine.snapshot?.(this.state);
    if (!fact) return undefined;
    this.codec = new LogCodec(this.id, this.keys);
    return this.append([{ ...fact, ...stamp, seq: this.seq + 1, node: '', cause: 0 }]).entries;
  }

  forget(): void {
    this.codec = new LogCodec(this.id, this.keys);
    this.state = this.machine.empty(this.id);
    this.seq = 0;
    this.hlc = undefined;
  }

  private async readOn(store: LogSource): Promise<boolean> {
    for (;;) {
      const { page, events } = await this.codec.read(store);
      for (const event of events) this.evolve(event);
      this.isArchived = page.head === ARCHIVED_HEAD && this.length === 0;
      if (this.codec.length >= page.length || page.entries.length === 0) return this.head === page.head;
    }
  }

  private evolve(event: Event): void {
    this.state = this.machine.evolve(this.state, event);
    this.seq = event.seq;
    this.hlc = event.hlc;
  }
}
