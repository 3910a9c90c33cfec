import type {
  BoardFact,
  Event,
  FreezeFact,
  incidentMachine,
  PolicyFact,
  RegisterFact,
  Run,
  RunEvent,
  scheduleMachine,
} from '#engine';

type EventIn<Machine extends { evolve: (state: never, event: never) => unknown }> = Parameters<
  Machine['evolve']
>[1];

type OtherEvent =
  | Event<BoardFact | FreezeFact | PolicyFact | RegisterFact>
  | EventIn<typeof incidentMachine>
  | EventIn<typeof scheduleMachine>;

/** The namespace is named as its label is, so that a listener can pass it on in shorthand. */
type Listener<Heard, Where> = (event: Heard, muster_namespace: string, where: Where) => void;

/** Listeners by the type of event. `Where` is what they are told of the event's log. */
class Listeners<Heard extends { type: string }, Where> {
  private readonly byType = new Map<string, Listener<never, Where>[]>();

  on<Type extends Heard['type']>(
    types: Type | Type[],
    listener: Listener<Heard & { type: Type }, Where>,
  ): void {
    for (const type of typeof types === 'string' ? [types] : types)
      this.byType.set(type, [...(this.byType.get(type) ?? []), listener]);
  }

  tell(event: Event, namespace: string, where: Where): void {
    const listeners = this.byType.get(event.type);
    if (listeners) for (const listener of listeners) listener(event as never, namespace, where);
  }
}

/** Hands each committed event to the metrics that count its type. One that none counts costs a single look-up. */
export class EventFeed {
  readonly runs = new Listeners<RunEvent, Run>();
  /** Their listeners are told the log's id. */
  readonly otherLogs = new Listeners<OtherEvent, string>();

  committed(namespace: string, log: string, events: Event[], run: Run | undefined): void {
    for (const event of events) {
      if (run) this.runs.tell(event, namespace, run);
      else this.otherLogs.tell(event, namespace, log);
    }
  }
}
