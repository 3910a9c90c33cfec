import type { Consumer, Delivery } from '#bus';
import type { Clock } from '#clock';
import { type Logger, messageOf } from '#contracts';

/** A task that runs for longer is long, and its delivery is acked early. */
export const SHORT_TASK_MS = 1000;

const MAX_AHEAD = 256;
const MAX_PREFETCH = 65_535;

export type Settlement = 'ack' | 'requeue';

/** A task's claim on the intake, from its delivery until it leaves. */
export interface Ticket {
  /** Absent once settled. */
  delivery: Delivery | undefined;
  /** The window that the delivery came through. */
  window: number;
}

/**
 * Keeps what the broker may send in step with what can start.
 *
 * The prefetch is a window: a held delivery takes a place in it, and frees that place when settled. While tasks
 * are short, that alone matches deliveries to slots, and the window is never touched. A long task keeps its slot
 * but gives up its place, and then only a resize can correct the window. A resize costs the broker a cancel and a
 * consume, and opens a new window that deliveries held so far have no part in.
 *
 * So it shrinks only when a freed place would bring work that can't start, and then by half, and it grows only
 * when it is full while a slot is idle. It runs ahead of the slots by what should start within a quarter of a
 * second: nothing for a few slow tasks, and enough for thousands of them to need a few resizes a second.
 */
export class Intake {
  private readonly consumer: Consumer;
  private readonly maxAhead: number;
  private readonly ends: RecentCount;
  private readonly shortEnds: RecentCount;
  private window = 0;
  private windowSize: number;
  private heldInWindow = 0;
  private held = 0;
  private tickets = 0;
  private resizing: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly slots: number,
    consume: (prefetch: number) => Consumer,
    clock: Clock,
    private readonly logger: Logger,
  ) {
    this.maxAhead = Math.min(MAX_AHEAD, Math.ceil(slots / 2));
    this.ends = new RecentCount(clock);
    this.shortEnds = new RecentCount(clock);
    this.windowSize = Math.min(MAX_PREFETCH, slots);
    this.consumer = consume(this.windowSize);
  }

  get isActive(): boolean {
    return this.consumer.isActive;
  }

  /** Without a delivery, for a task that came another way but needs a slot like the others. */
  admit(delivery?: Delivery): Ticket {
    const ticket: Ticket = { delivery: undefined, window: this.window };
    this.tickets += 1;
    if (delivery) this.hold(ticket, delivery);
    return ticket;
  }

  /** Holds a newer copy of the same task, since the older one's channel may be gone. */
  swap(ticket: Ticket, delivery: Delivery): void {
    this.letGo(ticket)?.ack();
    this.hold(ticket, delivery);
  }

  /** For a long task, which keeps its slot. */
  ackEarly(ticket: Ticket): void {
    const wasInWindow = ticket.window === this.window;
    const delivery = this.letGo(ticket);
    const mayCome = this.windowSize - this.heldInWindow;
    if (wasInWindow && mayCome > this.idleSlots + this.ahead) this.shrink();
    this.afterResize(() => delivery?.ack());
  }

  /** For a task that found no slot, so that another instance can take it. */
  giveBack(ticket: Ticket): void {
    const wasInWindow = ticket.window === this.window;
    const delivery = this.letGo(ticket);
    this.tickets -= 1;
    if (wasInWindow) this.shrink();
    this.afterResize(() => delivery?.requeue());
  }

  /** For a task that has left its slot. */
  finish(ticket: Ticket, settlement: Settlement): void {
    const wasFull = this.isFull;
    const delivery = this.letGo(ticket);
    this.tickets -= 1;
    this.ends.add();
    if (delivery) this.shortEnds.add();
    if (settlement === 'requeue') this.afterResize(() => delivery?.requeue());
    else delivery?.ack();
    this.growIfStarved(wasFull);
  }

  /** Takes no more. What is requeued from now on waits for the cancel, or it would come straight back. */
  close(): Promise<void> {
    this.isClosed = true;
    return this.track(this.consumer.cancel());
  }

  private get idleSlots(): number {
    return this.slots - this.tickets;
  }

  private get isFull(): boolean {
    return this.heldInWindow >= this.windowSize;
  }

  private get ahead(): number {
    return Math.min(this.maxAhead, Math.floor(this.ends.count / 4));
  }

  /** Held tasks are counted as gone to the extent that tasks have lately been short. */
  private get fittingSize(): number {
    const leavingSoon = Math.min(this.held, this.shortEnds.count);
    return Math.min(MAX_PREFETCH, Math.max(0, this.idleSlots + leavingSoon + this.ahead));
  }

  private hold(ticket: Ticket, delivery: Delivery): void {
    // One that crosses a resize may belong to the old window. Counting it in the new one can't starve a slot.
    ticket.delivery = delivery;
    ticket.window = this.window;
    this.held += 1;
    this.heldInWindow += 1;
    this.growIfStarved(false);
  }

  private letGo(ticket: Ticket): Delivery | undefined {
    const { delivery } = ticket;
    if (!delivery) return undefined;
    ticket.delivery = undefined;
    this.held -= 1;
    if (ticket.window === this.window) this.heldInWindow -= 1;
    return delivery;
  }

  private growIfStarved(wasFull: boolean): void {
    if (this.idleSlots <= 0 || this.resizing) return;
    const couldRunAhead = wasFull && this.fittingSize - this.windowSize >= this.maxAhead / 2;
    if (this.isFull || couldRunAhead) this.resize(this.fittingSize);
  }

  private shrink(): void {
    this.resize(Math.ceil(this.fittingSize / 2));
  }

  private resize(size: number): void {
    if (this.isClosed) return;
    this.window += 1;
    this.windowSize = size;
    this.heldInWindow = 0;
    void this.track(this.consumer.resize(size));
  }

  private track(change: Promise<void>): Promise<void> {
    const resizing = change
      .catch((error: unknown) =>
        this.logger.warn({ reason: messageOf(error) }, 'Could not change the intake'),
      )
      .then(() => {
        if (this.resizing !== resizing) return;
        this.resizing = undefined;
        this.growIfStarved(false);
      });
    return (this.resizing = resizing);
  }

  /** Settling sooner would free a place in the very window that is being closed. */
  private afterResize(settle: () => void): void {
    if (this.resizing) void this.resizing.then(settle);
    else settle();
  }
}

/** About how often something happened in the last `SHORT_TASK_MS`. Exactly 0 after twice that without. */
class RecentCount {
  private period = 0;
  private current = 0;
  private previous = 0;

  constructor(private readonly clock: Clock) {}

  get count(): number {
    this.roll();
    return Math.max(this.current, this.previous);
  }

  add(): void {
    this.roll();
    this.current += 1;
  }

  private roll(): void {
    const period = Math.floor(this.clock.now() / SHORT_TASK_MS);
    if (period === this.period) return;
    this.previous = period === this.period + 1 ? this.current : 0;
    this.current = 0;
    this.period = period;
  }
}
