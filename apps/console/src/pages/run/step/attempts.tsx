import type { AttemptView, Json, StepDetail } from '#contracts';
import { Badge, counted, Facts, span, spending, type Tone, When } from '../../../ui/index.js';
import { Disclosure, FailureText, Section } from '../payload.js';
import { fieldsOf, shareOf, textOf } from '../words.js';
import { eventsOf, latest } from './detail.js';

const TONES: Partial<Record<NonNullable<AttemptView['outcome']>, Tone>> = {
  completed: 'good',
  'handed-off': 'good',
  failed: 'bad',
  rejected: 'bad',
  returned: 'warn',
};

const between = (from: string | undefined, to: string | undefined): string | undefined =>
  from && to && span(Math.max(0, Date.parse(to) - Date.parse(from)));

function worldInWords(worldModel: Json | undefined): string | undefined {
  if (typeof worldModel === 'string') return worldModel;
  const { rules, sources } = fieldsOf(worldModel);
  const versions = Object.entries(fieldsOf(sources)).map(([name, version]) => `${name} ${textOf(version)}`);
  return [...(rules ? [`rules ${textOf(rules)}`] : []), ...versions].join(', ') || undefined;
}

/** What the agent believed and declared when it gave its result, and what all its attempts cost. */
export function Basis({ detail }: { detail: StepDetail }) {
  const { worldModel, declaration } =
    latest(detail, 'task-completed', 'task-handed-off', 'step-reused') ?? {};
  const { confidenceScore, sourceVersion, expirationTimestamp } = fieldsOf(declaration);
  const sum = (field: 'inputTokens' | 'outputTokens' | 'costUsd'): number =>
    detail.attempts.reduce((total, { usage }) => total + (usage?.[field] ?? 0), 0);
  const until = textOf(expirationTimestamp);
  const last = detail.attempts.at(-1);
  const facts = {
    'World model': worldInWords(worldModel),
    Declaration: typeof declaration === 'string' ? declaration : undefined,
    Confidence: shareOf(confidenceScore) || undefined,
    'Source version': textOf(sourceVersion) || undefined,
    Expires: Number.isNaN(Date.parse(until)) ? until || undefined : <When at={until} />,
    Receipt: last && <Receipt {...last.receipt} />,
    Cost:
      spending({
        inputTokens: sum('inputTokens'),
        outputTokens: sum('outputTokens'),
        costUsd: sum('costUsd'),
      }) ??
      (last && 'None reported'),
  };
  if (Object.values(facts).every((fact) => fact === undefined)) return null;
  return (
    <Section title="What it rests on">
      <Facts of={facts} />
    </Section>
  );
}

function Receipt({ sent, received }: AttemptView['receipt']) {
  const short = (hash: string) => <code title={hash}>{hash.replace(/^\w+:/, '').slice(0, 10)}</code>;
  if (received === undefined) return <>{short(sent)} was sent, and is not confirmed</>;
  if (received === sent) return <>{short(sent)} arrived as it was sent</>;
  return (
    <>
      <Badge tone="bad">mismatch</Badge> {short(sent)} was sent, and {short(received)} arrived
    </>
  );
}

function Attempt({ attempt, error }: { attempt: AttemptView; error: unknown }) {
  const { outcome, scheduledAt, ackedAt, closedAt, dueAt, authority, retrospective: tools } = attempt;
  const summary = (
    <>
      Attempt {attempt.attempt}{' '}
      <Badge tone={outcome ? TONES[outcome] : 'busy'}>{outcome ?? (ackedAt ? 'working' : 'sent')}</Badge>{' '}
      <span className="muted">
        {[between(ackedAt ?? scheduledAt, closedAt), spending(attempt.usage)].filter(Boolean).join(' · ')}
      </span>
      {error !== undefined && (
        <span
          className="run-attempt-error"
          data-tone={outcome === 'failed' || outcome === 'rejected' ? 'bad' : 'plain'}
        >
          <FailureText error={error} isBrief />
        </span>
      )}
    </>
  );
  return (
    <Disclosure summary={summary}>
      <Facts
        of={{
          Error: error === undefined ? undefined : <FailureText error={error} />,
          Instance: attempt.instance,
          Build: attempt.build,
          Contract: attempt.contract,
          'Taken after': between(scheduledAt, ackedAt),
          'Times out': !closedAt && dueAt ? <When at={dueAt} /> : undefined,
          Receipt: <Receipt {...attempt.receipt} />,
          'Acts for': authority.chain.join(' → '),
          Grants: authority.grants && (authority.grants.join(', ') || 'none'),
          'World model': worldInWords(attempt.worldModel as Json | undefined),
          Tools:
            tools && `${counted(tools.calls, 'call')}, ${tools.repeated} repeated, ${tools.failed} failed`,
        }}
      />
    </Disclosure>
  );
}

export function Attempts({ detail }: { detail: StepDetail }) {
  if (detail.attempts.length === 0) return null;
  // A reveal unmasks events, and not attempts.
  const endings = eventsOf(detail, 'task-failed', 'task-returned');
  const errorOf = ({ error, closedAt }: AttemptView): unknown =>
    error && (endings.find(({ at }) => at === closedAt)?.data.error ?? error);
  return (
    <Section title="Attempts">
      <div>
        {detail.attempts.map((attempt) => (
          <Attempt key={attempt.id} attempt={attempt} error={errorOf(attempt)} />
        ))}
      </div>
    </Section>
  );
}
