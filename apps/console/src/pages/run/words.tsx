import { Fragment } from 'react';
import type { Json, JsonObject, OutlineStep, StepMark } from '#contracts';
import { isObject } from '#contracts/is-object';
import { Badge, percent, type Tone, When } from '../../ui/index.js';

const KINDS: Record<string, string> = {
  child: 'child run',
  compensation: 'undoing',
  critical: 'needs approval',
  forEach: 'for each',
  graph: 'group',
  recover: 'with a fallback',
  verify: 'verified',
};

/** Who or what does a step, such as `vote · risk, legal`. */
export function doerOf({ kind, agent, agents = [], workflow }: OutlineStep): string {
  return agent ?? [KINDS[kind] ?? kind, workflow ?? agents.join(', ')].filter(Boolean).join(' · ');
}

const MARKS: Record<StepMark, [string, Tone]> = {
  drift: ['drift', 'warn'],
  watch: ['watch tripped', 'warn'],
  retried: ['retried', 'plain'],
  kept: ['kept', 'plain'],
  supplied: ['corrected', 'frozen'],
  changed: ['taken over', 'frozen'],
  redone: ['set aside, done again', 'plain'],
};

export const Marks = ({ marks = [] }: { marks: StepMark[] | undefined }) =>
  Object.entries(MARKS).map(
    ([mark, [words, tone]]) =>
      marks.includes(mark as StepMark) && (
        <Badge key={mark} tone={tone}>
          {words}
        </Badge>
      ),
  );

const AT_TIME = /\bat (\d{4}-\d\d-\d\dT[\d:.]+Z)/;

/** One of Muster's sentences, with its times as people say them. */
export const Timed = ({ text }: { text: string }) =>
  text
    .split(AT_TIME)
    .map((part, index) => <Fragment key={index}>{index % 2 ? <When at={part} /> : part}</Fragment>);

/** An event's field can be a mask in place of whatever it would be, so nothing about its shape is taken for granted. */
export const fieldsOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});

export const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

export const textOf = (value: Json | undefined): string =>
  typeof value === 'string' || value === undefined ? (value ?? '') : JSON.stringify(value);

export const shareOf = (share: Json | undefined): string =>
  typeof share === 'number' ? percent(share) : textOf(share);
