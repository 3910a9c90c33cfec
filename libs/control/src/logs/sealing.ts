import { ERASED, isObject, type Json, Payload, type RunSummary } from '#contracts';
import { type Event, isBoardLog, isFreeText, outlineOf, type RunEvent } from '#engine';
import type { DataKey, LogSource } from '#store';
import type { Cipher } from '../privacy/cipher.js';
import type { KeyRing } from '../privacy/key-ring.js';

/** A free text as it is stored. `outline` is what stays readable without the key. */
interface SealedText {
  sealed: string;
  outline?: Json | undefined;
}

const isSealedText = (value: unknown): value is SealedText =>
  isObject(value) && typeof value.sealed === 'string';

/**
 * The encryption of one log, under a data key of its own.
 *
 * A private run has its payloads and free texts sealed, and its structure in the clear. So it still folds
 * without its key: once it is erased, or for the watchdog. A board is sealed whole, whenever there is a master key.
 */
export class Sealing {
  readonly isWhole: boolean;
  /** Undefined for a log that is plain, or is read without its key. */
  cipher: Cipher | undefined;
  /** Whether what has been read or written with the key is erased by now. */
  holdsErased = false;
  isOn = false;
  private change: DataKey | null | undefined;

  /** @param keys Without them, a private run is read as if it were erased. */
  constructor(
    private readonly log: string,
    private readonly keys: KeyRing | undefined,
  ) {
    this.isWhole = isBoardLog(log);
  }

  /** Makes the log's key if these events are the first to need one, and answers whether it did. */
  beginsWith([first]: Event[]): boolean {
    if (this.isOn || !this.keys?.isSet) return false;
    const { type, data } = first as RunEvent;
    const terms = type === 'run-submitted' ? data : undefined;
    if (!this.isWhole && !terms?.privacy) return false;
    ({ cipher: this.cipher, dataKey: this.change } = this.keys.create(this.log, terms?.subjects));
    return (this.isOn = true);
  }

  /** For a log that turns out to be sealed. */
  turnOn(): void {
    this.isOn = true;
  }

  /** Throws `key-unavailable`. */
  async unlock(store: LogSource): Promise<void> {
    if (!this.keys) return;
    const dataKey = await store.dataKey(this.log);
    if (dataKey) this.cipher = this.keys.unwrap(dataKey.wrapped, this.log);
    else if (!(await isErased(store, this.log)))
      throw new Error('Its data key is gone, and no erasure took it.');
  }

  /** What the next commit must do with the stored key. */
  takeChange(): DataKey | null | undefined {
    const { change } = this;
    this.change = undefined;
    return change;
  }

  seal(text: string, place: number | string): string | undefined {
    return this.cipher?.seal(text, `${this.log} ${place}`);
  }

  open(sealed: string, place: number | string): string | undefined {
    return this.cipher?.open(sealed, `${this.log} ${place}`).toString();
  }

  sealTexts(events: Event[]): Event[] {
    if (!this.isOn || this.isWhole) return events;
    if (!this.cipher) throw new Error(`The log ${this.log} can't be written without its key.`);
    if (this.noteErasure(events)) this.change = null;
    return mapFields(events, ({ type, seq }, field, value) => {
      if (value === undefined || value instanceof Payload || !isFreeText(type, field, value)) return value;
      const outline = outlineOf(field, value as Json, ERASED);
      const sealed = this.seal(JSON.stringify(value), `${seq} ${field}`);
      return { sealed, outline: outline === ERASED ? undefined : outline };
    });
  }

  openTexts(events: Event[]): Event[] {
    if (!this.isOn || this.isWhole) return events;
    this.noteErasure(events);
    return mapFields(events, ({ seq }, field, value) => {
      if (!isSealedText(value)) return value;
      const text = this.open(value.sealed, `${seq} ${field}`);
      return text === undefined ? (value.outline ?? ERASED) : (JSON.parse(text) as Json);
    });
  }

  private noteErasure(events: Event[]): boolean {
    return (this.holdsErased ||=
      this.cipher !== undefined && events.some(({ type }) => type === 'run-erased'));
  }
}

/** The commit that destroys a key says so in the summary. */
async function isErased(store: LogSource, log: string): Promise<boolean> {
  const [summary] = await store.summaries([log]);
  return summary !== undefined && (JSON.parse(summary) as RunSummary).erasedAt !== undefined;
}

const mapFields = (events: Event[], map: (event: Event, field: string, value: unknown) => unknown): Event[] =>
  events.map((event) => ({
    ...event,
    data: Object.fromEntries(
      Object.entries(event.data).map(([field, value]) => [field, map(event, field, value)]),
    ),
  }));
