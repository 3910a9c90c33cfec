import type { EventView, Json, OutlineStep, StepPart } from '#contracts';
import { FailureText, Readable, Section } from '../payload.js';
import { StepLink, useRun } from '../run-context.js';
import { fieldsOf, listOf, textOf } from '../words.js';
import type { PatternProps } from './parts.js';

const SHOWN = 100;

interface Line {
  /** Of the event that tells of it. */
  seq: number;
  /** For one that the trace can tell of more than once. */
  id?: string;
  /** Whether the step's own agent said it. */
  isOwn: boolean;
  heading: string;
  body: Json | undefined;
  error?: Json | undefined;
  path?: string;
}

function mailLine(seq: number, isOwn: boolean, message: Json | undefined): Line {
  const { id, from, to, topic, act = 'published', body, error } = fieldsOf(message);
  if (!from) return { seq, isOwn, heading: 'A message', body: message };
  return {
    seq,
    id: textOf(id),
    isOwn,
    heading: `${textOf(from)} to ${textOf(to ?? topic)} · ${textOf(act)}`,
    body,
    error,
  };
}

function linesIn({ seq, type, data }: EventView, agent: string): Line[] {
  if (type === 'task-called' && (data.op === 'mail.send' || data.op === 'topic.publish'))
    return [mailLine(seq, true, data.result)];
  if (type === 'task-instructed')
    return [{ seq, isOwn: false, heading: 'Instructions', body: data.instructions }];
  if (type !== 'task-gathered') return [];
  const { history, mail, topics } = fieldsOf(data.briefing);
  return [
    ...listOf(history)
      .map(fieldsOf)
      .flatMap(({ input, output, error }, turn) => [
        { seq, id: `${turn} in`, isOwn: false, heading: 'Earlier in the thread', body: input },
        { seq, id: `${turn} out`, isOwn: true, heading: `${agent}, earlier`, body: output, error },
      ]),
    ...[...listOf(mail), ...listOf(topics)].map((message) => mailLine(seq, false, message)),
  ];
}

/** A subtask, a question or a wait for a reply. */
function linesOfRequest(
  { path, opening, closing }: StepPart,
  part: OutlineStep | undefined,
  agent: string,
): Line[] {
  const { output, error } = closing?.data ?? {};
  if (part?.kind === 'signal' && closing && fieldsOf(output).from)
    return [mailLine(closing.seq, false, output)];
  const other = part?.agent ?? (part?.kind === 'review' ? 'a person' : `a ${part?.kind ?? 'step'}`);
  const isWait = part?.kind === 'signal' || part?.kind === 'timer';
  const heading = `${agent} ${isWait ? 'waits for' : 'asks'} ${other}`;
  const asked = {
    seq: opening.seq,
    isOwn: true,
    heading,
    body: isWait ? undefined : opening.data.input,
    path,
  };
  return closing
    ? [asked, { seq: closing.seq, isOwn: false, heading: `From ${other}`, body: output, error, path }]
    : [asked];
}

/** Each turn of a task is given its thread and its unread mail anew, and an awaited reply is among that mail. */
function withoutRepeats(lines: Line[]): Line[] {
  const heard = new Set<string>();
  return lines.filter(({ id }) => id === undefined || (!heard.has(id) && heard.add(id)));
}

/** What a task was told and what it said to others: its thread, its mail, its subtasks and its questions. */
export function Conversation({ step: { agent = '' }, detail }: PatternProps) {
  const { tree } = useRun();
  const told = detail.events.flatMap((event) => linesIn(event, agent));
  const asked = detail.parts.flatMap((part) => linesOfRequest(part, tree.at(part.path), agent));
  const lines = withoutRepeats([...told, ...asked].sort((one, other) => one.seq - other.seq));
  if (lines.length === 0) return null;
  return (
    <Section title="Conversation">
      {lines.length > SHOWN && <p className="muted">These are the latest {SHOWN}.</p>}
      <ol className="run-talk">
        {lines.slice(-SHOWN).map(({ isOwn, heading, body, error, path }, index) => (
          <li key={index} data-own={isOwn || undefined}>
            <small>{path ? <StepLink step={path}>{heading}</StepLink> : heading}</small>
            {error ? (
              <FailureText error={error} />
            ) : (
              body !== undefined && <Readable label={heading} value={body} />
            )}
          </li>
        ))}
      </ol>
    </Section>
  );
}
