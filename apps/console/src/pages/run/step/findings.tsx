import type { ReactNode } from 'react';
import type { EventView, StepDetail } from '#contracts';
import { AgentLink, Notice, RunLink, span, type Tone } from '../../../ui/index.js';
import { FailureText } from '../payload.js';
import { StepLink } from '../run-context.js';
import { textOf } from '../words.js';

const SHOWN = 10;

type Finding = [tone: Tone, title: string, words: ReactNode];

function findingIn({ type, node, data, actor = 'somebody' }: EventView): Finding | undefined {
  const text = (field: string): string => textOf(data[field]);
  const reason = data.reason ? ` “${text('reason')}”` : '';
  switch (type) {
    case 'drift-detected':
      return [
        'warn',
        'Drift.',
        <>
          <AgentLink name={text('agent')} /> worked from {text('name') || 'its rules'}{' '}
          <code>{text('believed')}</code>
          {typeof data.path === 'string' && data.path !== node && (
            <>
              {' '}
              at <StepLink step={text('path')} />
            </>
          )}
          , but {data.peer ? `${text('peer')} has` : 'what is published is'} <code>{text('current')}</code>.
        </>,
      ];
    case 'watch-tripped':
      return [
        'warn',
        'A watch tripped.',
        data.missing
          ? `${text('watch')} is missing at ${text('missing')}.`
          : `${text('watch')} moved ${data.moved === null ? '' : `by ${text('moved')} `}between ${text('from')} and ${text('to')}. Expected: ${text('expected')}.`,
      ];
    case 'clock-skew-detected':
      return ['warn', 'Clock skew.', `${text('agent')}'s clock was ${span(Number(data.aheadMs))} ahead.`];
    case 'access-denied':
    case 'handoff-refused':
      return ['warn', 'Refused.', <FailureText key={type} error={data.error} />];
    case 'step-superseded':
      return ['plain', 'Set aside, to be done again.', <FailureText key={type} error={data.because} />];
    case 'step-skipped':
      return [
        'plain',
        'Skipped.',
        data.because === 'when' ? 'Its condition was not met.' : 'A step that it needs did not complete.',
      ];
    case 'step-reused':
      return data.from && !data.isSupplied
        ? [
            'plain',
            'Kept.',
            <>
              Its result is from the run <RunLink id={text('from')} />.
            </>,
          ]
        : ['frozen', 'Corrected.', 'A person gave its result.'];
    case 'step-taken-over':
      return ['frozen', 'Taken over.', `${actor} chose to ${text('action')} it.`];
    case 'review-approved':
      return ['plain', `Approval ${text('count')} of ${text('quorum')}`, `by ${actor}.${reason}`];
    case 'review-decided':
      return ['plain', 'Decided.', `${actor} chose to ${text('verdict')} it.${reason}`];
    default:
      return undefined;
  }
}

/** What is out of the ordinary about a step, and what people did to it. */
export const Findings = ({ detail }: { detail: StepDetail }) =>
  detail.events
    .flatMap((event) => {
      const [tone, title, words] = findingIn(event) ?? [];
      return tone ? (
        <Notice key={event.seq} tone={tone}>
          <p>
            <strong>{title}</strong> {words}
          </p>
        </Notice>
      ) : (
        []
      );
    })
    .slice(-SHOWN);
