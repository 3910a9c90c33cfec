import { Link } from 'react-router';
import type { ReviewEvidence, ReviewView } from '#contracts';
import { beliefsIn } from '#contracts/world-model';
import { AgentLink, Badge, Card, pageOfStep, percent, span } from '../../ui/index.js';

const NEAREST = 3;

const warningsOf = ({ drifts = [], skewMs, receipt }: ReviewEvidence): string[] => [
  ...drifts.map(
    ({ name, believed, current }) => `It had ${name || 'rules'} ${believed}, but ${current} is current.`,
  ),
  ...(skewMs === undefined ? [] : [`Its clock was ${span(skewMs)} ahead.`]),
  ...(receipt?.received && receipt.received !== receipt.sent
    ? ['It received another input than was sent.']
    : []),
];

function Source({ run, source }: { run: string; source: ReviewEvidence }) {
  const { agent, worldModel = {}, declaration: { confidenceScore, sourceVersion } = {}, receipt } = source;
  const beliefs = beliefsIn(worldModel).map(({ of, name, version }) => `${name || of} ${version}`);
  return (
    <li>
      <div className="row">
        <Link to={pageOfStep(run, source.path)}>
          <strong>{source.path}</strong>
        </Link>
        {agent && (
          <span className="muted">
            by <AgentLink name={agent} />
          </span>
        )}
        {typeof confidenceScore === 'number' && <Badge>confidence {percent(confidenceScore)}</Badge>}
        {receipt && receipt.received === receipt.sent && <Badge tone="good">receipt matches</Badge>}
      </div>
      {beliefs.length > 0 && <p className="muted">Believed {beliefs.join(', ')}.</p>}
      {sourceVersion && <p className="muted">Declared the source {sourceVersion}.</p>}
      {warningsOf(source).map((warning) => (
        <p key={warning} className="review-warning">
          {warning}
        </p>
      ))}
    </li>
  );
}

export function Evidence({ review: { run, evidence, evidenceCut } }: { review: ReviewView }) {
  if (evidence.length === 0) return null;
  const isShown = (source: ReviewEvidence, index: number): boolean =>
    index < NEAREST || warningsOf(source).length > 0;
  const rest = evidence.filter((source, index) => !isShown(source, index));
  const list = (sources: ReviewEvidence[]) => (
    <ul className="review-list">
      {sources.map((source) => (
        <Source key={source.path} run={run} source={source} />
      ))}
    </ul>
  );
  return (
    <Card title="Evidence">
      <p className="muted">The results that this was made from.{evidenceCut && ' The run has more.'}</p>
      {list(evidence.filter(isShown))}
      {rest.length > 0 && (
        <details>
          <summary>{rest.length} more, with no warnings</summary>
          {list(rest)}
        </details>
      )}
    </Card>
  );
}
