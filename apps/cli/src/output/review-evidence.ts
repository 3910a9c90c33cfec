import { type Approval, beliefsIn, type ReviewEvidence } from '#contracts';
import { fromNow } from './format.js';
import { printTable } from './table.js';
import { red } from './terminal.js';

export function printApprovals(approvals: Approval[]): void {
  printTable(approvals, {
    by: ({ by }) => by,
    verdict: ({ verdict }) => verdict,
    when: ({ at }) => fromNow(at),
    reason: ({ reason }) => reason,
  });
}

export function printEvidence(evidence: ReviewEvidence[]): void {
  printTable(evidence, {
    step: ({ path }) => path,
    from: ({ agent, run }) => [agent, run && `run ${run}`].filter(Boolean).join(' in '),
    believed: ({ worldModel = {} }) =>
      beliefsIn(worldModel)
        .map(({ of, name, version }) => `${name || of} ${version}`)
        .join(', ') || undefined,
    confidence: ({ declaration }) => declaration?.confidenceScore?.toString(),
    receipt: ({ receipt }) =>
      receipt?.received && (receipt.received === receipt.sent ? 'matches' : red('differs')),
    warnings: (one) => (warningsOf(one).length > 0 ? red(warningsOf(one).join('; ')) : undefined),
  });
}

const warningsOf = ({ drifts = [], skewMs }: ReviewEvidence): string[] => [
  ...drifts.map(({ name, believed, current }) => `drift: ${name} ${believed}, not ${current}`),
  ...(skewMs === undefined ? [] : [`clock ${skewMs} ms ahead`]),
];
