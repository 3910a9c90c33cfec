import { isObject, type Json, MASK, type Passage, Payload } from '#contracts';
import { type Event, eventView, HELD_OUT, isFreeText, type Run } from '#engine';
import type { WholeRun } from '../archive/stored-trace.js';

const MAX_PASSAGE_LENGTH = 2000;
const MAX_WORD_LENGTH = 64;

/** In characters. One large value must leave room for the rest, and a run's words must fit a `tsvector`. */
const MAX_INDEXED = { ofEvent: 32_000, ofRun: 128_000 };

/** Muster's own bookkeeping. */
const WORDLESS = new Set(['requestHash', 'questionHash', 'state']);

/** Scripts that are written without spaces have a word for each character. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const WORD = new RegExp(String.raw`${UNSPACED}|(?:(?!${UNSPACED})[\p{L}\p{N}\p{M}])+`, 'gu');

/** The same for what is indexed and for what is asked, with an archive or without. */
export function wordsIn(text: string): string[] {
  const words = text.normalize('NFKC').toLowerCase().match(WORD) ?? [];
  return [...new Set(words.map((word) => word.slice(0, MAX_WORD_LENGTH)))];
}

export const wordsOf = (passages: Passage[]): Set<string> =>
  new Set(passages.flatMap(({ text }) => wordsIn(text)));

export function agentsOf({ attempts, terms }: Run): string[] {
  const agents = [terms.agent, ...[...attempts.keys()].map((seq) => attempts.get(seq)?.terms.agent)];
  return [...new Set(agents)].filter((agent) => agent !== undefined);
}

/**
 * A run's text, cut from the masked views of its events and from nothing else. A value that is passed on from
 * step to step counts where it first stands.
 */
export function passagesOf({ run, events, isLegible }: WholeRun): Passage[] {
  const passages: Passage[] = [];
  const seen = new Set<unknown>();
  let room = isLegible ? MAX_INDEXED.ofRun : 0;
  for (const event of events) {
    if (room <= 0) break;
    const text = newTextOf(event, run, seen).slice(0, Math.min(room, MAX_INDEXED.ofEvent));
    room -= text.length;
    const { seq, node, type } = event;
    for (const piece of piecesOf(text)) passages.push({ run: run.id, seq, node, type, text: piece });
  }
  return passages;
}

function newTextOf(event: Event, { veil, terms }: Run, seen: Set<unknown>): string {
  const fresh = Object.entries(event.data as Record<string, unknown>).filter(
    ([field, value]) =>
      value !== undefined &&
      !WORDLESS.has(field) &&
      (value instanceof Payload ? !seen.has(value) : isFreeText(event.type, field, value)),
  );
  const { data } = eventView({ ...event, data: Object.fromEntries(fresh) }, veil);
  const texts = fresh.flatMap(([field, value]) => {
    const text = linesOf(data[field], terms.subjects ?? []).join('\n');
    if (text === '' || seen.has(text)) return [];
    seen.add(value).add(text);
    return text;
  });
  return texts.join('\n');
}

/** A view shows a subject that has no mark, but it must not be stored in the clear. A short one stands within any text. */
const names = (text: string, subject: string): boolean =>
  subject.length < 4 ? text === subject : text.includes(subject);

/** `key: value`, for each value that is shown. */
function linesOf(value: Json | undefined, subjects: string[], key = ''): string[] {
  // A blob's id is the key to its file.
  if (key === '$blob') return [];
  if (Array.isArray(value)) return value.flatMap((item) => linesOf(item, subjects, key));
  if (isObject(value))
    return Object.entries(value).flatMap(([name, member]) => linesOf(member, subjects, name));
  if (value === undefined || value === null || value === '' || value === MASK || value === HELD_OUT)
    return [];
  if (subjects.some((subject) => names(String(value), subject) || names(key, subject))) return [];
  return [key === '' ? String(value) : `${key}: ${String(value)}`];
}

/** Cuts between words where it can. */
function* piecesOf(text: string): Generator<string> {
  for (let rest = text.trim(); rest !== '';) {
    const most = rest.slice(0, MAX_PASSAGE_LENGTH);
    const space = Math.max(most.lastIndexOf(' '), most.lastIndexOf('\n'));
    const end = most.length < rest.length && space > MAX_PASSAGE_LENGTH / 2 ? space : most.length;
    yield rest.slice(0, end).replaceAll(/[\0\p{Cs}]/gu, '\uFFFD');
    rest = rest.slice(end).trimStart();
  }
}
