import { type EventView, type Failure, formatTime, type Json, Payload } from '#contracts';
import type { Seed } from '../kernel/events.js';
import type { Event } from '../machine.js';
import { isHeldOut } from '../patterns/verify.js';
import { type Lens, UNVEILED } from '../privacy/veil.js';

/** Secrets must never be shown, and the pinned definitions would drown all else. */
const HIDDEN = new Set(['secret', 'salt', 'credentials', 'subjects', 'quotes', 'plan', 'privacy', 'blobs']);

export const HELD_OUT = '[held out]';
/** A verifier chooses its error's code as freely as its message. */
export const HELD_OUT_ERROR: Failure = { code: 'held-out', message: HELD_OUT };

/** Besides payloads and errors, what a verifier can put its own words in. */
const FREE_TEXT = new Set(['key', 'requests', 'to', 'target', 'declaration', 'errorType', 'tool']);

/** A kept result is recorded at the root, ahead of its step. */
const pathAbout = ({ type, node, data }: Event): string =>
  type === 'result-kept' ? (data as Seed).path : node;

/** What verifiers were given and what they said is masked. So is what is sensitive, given the run's veil. */
export const eventView = (event: Event, lens: Lens | undefined): EventView =>
  viewOf(event, isHeldOut(pathAbout(event)), lens);

/** For a person who must see why work did not pass. */
export const eventViewWithHeldOut = (event: Event, lens: Lens | undefined): EventView =>
  viewOf(event, false, lens);

function viewOf(event: Event, isMasked: boolean, lens = UNVEILED): EventView {
  const { seq, type, hlc, at, node, cause, actor, data } = event;
  const show = (key: string, value: unknown): unknown => {
    if (isMasked && (value instanceof Payload || FREE_TEXT.has(key))) return HELD_OUT;
    return isMasked && key === 'error' ? HELD_OUT_ERROR : lens.field(event, key, value);
  };
  const shown = Object.entries(data)
    .filter(([key, value]) => value !== undefined && !HIDDEN.has(key))
    .map(([key, value]) => [key, show(key, value) as Json] as const);
  return { seq, type, hlc, at: formatTime(at), node, cause, actor, data: Object.fromEntries(shown) };
}
