import { type ReactNode, useState } from 'react';
import { Link, useNavigate, useParams } from 'react-router';
import type { Revealed, ReviewDecision, ReviewView, RunView } from '#contracts';
import { ApiError, call, path, useApi, useIdentity, useRole } from '../../api/index.js';
import {
  ActionButton,
  Badge,
  Card,
  Excerpt,
  Facts,
  holdsMask,
  Loaded,
  Notice,
  Page,
  ReasonField,
  textIn,
  When,
} from '../../ui/index.js';
import { Decision } from './decision.js';
import { Evidence } from './evidence.js';
import { OpenReviews } from './open-reviews.js';
import { approvalsLeftAfter } from './rights.js';
import { Subject } from './subject.js';
import { gistOf, type Verdict, wordingOf } from './wording.js';
import './review.css';

const DONE: Record<Verdict, string> = { approve: 'Approved.', correct: 'Corrected.', reject: 'Rejected.' };

/** A review's id begins with its run's. */
const runOf = (id: string): string => id.replace(/-.*/, '');

const isGone = (error: unknown): boolean => error instanceof ApiError && error.problem?.status === 404;

function outcomeOf(review: ReviewView, verdict: Verdict, isFrozen = false) {
  const { title, effects } = wordingOf(review);
  const effect = verdict === 'correct' ? 'The run goes on with what you gave.' : effects[verdict];
  return {
    title,
    done: DONE[verdict],
    effect: isFrozen ? 'It takes effect when the frozen run is resumed.' : effect,
  };
}

export default function ReviewPage() {
  const { id = '' } = useParams();
  return <Reviewing key={id} id={id} />;
}

function Reviewing({ id }: { id: string }) {
  const navigate = useNavigate();
  const [decided, setDecided] = useState<ReturnType<typeof outcomeOf>>();
  const query = useApi<ReviewView>(path`/reviews/${id}`, { isEnabled: !decided });

  async function decide(review: ReviewView, decision: ReviewDecision): Promise<void> {
    const { verdict } = decision;
    const { frozen } = await call<RunView>(path`/reviews/${id}/decision`, { body: decision });
    if (approvalsLeftAfter(review, verdict) === 0) setDecided(outcomeOf(review, verdict, frozen));
    else if (verdict === 'correct') {
      const revised = await call<ReviewView>(path`/reviews/${id}`);
      await navigate(path`/reviews/${revised.id}`, { replace: true });
    }
  }

  if (decided) {
    return (
      <Closed title={decided.title} run={runOf(id)}>
        <Notice tone="good">
          <strong>{decided.done}</strong> {decided.effect}
        </Notice>
      </Closed>
    );
  }
  if (isGone(query.error)) {
    return (
      <Closed title="This review is not open" run={runOf(id)}>
        <Notice tone="plain">
          It has been decided or has expired, or its run has closed. Its run shows which.
        </Notice>
      </Closed>
    );
  }
  return (
    <Loaded query={query} what="the review">
      {(review) => (
        <Open masked={review} isRevised={review.id !== id} decide={(decision) => decide(review, decision)} />
      )}
    </Loaded>
  );
}

const RunButton = ({ run }: { run: string }) => (
  <Link className="button" to={path`/runs/${run}`}>
    Open the run
  </Link>
);

function Closed({ title, run, children }: { title: string; run: string; children: ReactNode }) {
  return (
    <Page title={title}>
      {children}
      <OpenReviews run={run} />
      <div className="row">
        <RunButton run={run} />
        <Link className="button" to="/">
          Back to Needs you
        </Link>
      </div>
    </Page>
  );
}

interface OpenProps {
  masked: ReviewView;
  /** The value has been corrected since the address was made, and nobody may approve what they have not seen. */
  isRevised: boolean;
  decide: (decision: ReviewDecision) => Promise<void>;
}

function Open({ masked, isRevised, decide }: OpenProps) {
  const [identity, isOperator] = [useIdentity(), useRole('operator')];
  const [revealed, setRevealed] = useState<ReviewView>();
  const isRevealed = revealed?.id === masked.id;
  const approvals =
    isRevealed && revealed.approvals.length === masked.approvals.length
      ? revealed.approvals
      : masked.approvals;
  const review = isRevealed ? { ...revealed, approvals } : masked;

  async function reveal(form: FormData): Promise<void> {
    const body = { reason: textIn(form, 'reason') };
    const { reviews } = await call<Revealed>(path`/runs/${masked.run}/reveal`, { body });
    setRevealed(reviews.find(({ id }) => id === masked.id));
  }

  return (
    <Page
      title={wordingOf(review).title}
      badges={review.reason !== 'review' && <Badge tone="warn">{review.reason}</Badge>}
      about={
        review.message || review.differences?.length ? (
          <Excerpt text={review.message ?? gistOf(review)} />
        ) : undefined
      }
      actions={<RunButton run={review.run} />}
    >
      <div className="review-layout">
        <div className="stack">
          {isRevealed ? (
            <Notice tone="warn" action={<button onClick={() => setRevealed(undefined)}>Mask again</button>}>
              Sensitive values are showing, until you leave this page.
            </Notice>
          ) : (
            holdsMask(masked) && (
              <Notice
                tone="plain"
                action={
                  <ActionButton
                    label="Reveal"
                    role="reviewer"
                    title="Reveal sensitive values"
                    verb="Reveal"
                    act={reveal}
                  >
                    <ReasonField />
                  </ActionButton>
                }
              >
                Some values are masked, and differences between them don't show.
              </Notice>
            )
          )}
          <Subject review={review} />
          <Evidence review={review} />
        </div>
        <Card title="Your decision">
          <Standing review={review} />
          {isRevised ? (
            <Notice
              tone="warn"
              action={
                <Link className="button" to={path`/reviews/${review.id}`} replace>
                  Judge the new value
                </Link>
              }
            >
              {review.approvals[0]?.by} has corrected the value.
            </Notice>
          ) : (
            identity && <Decision review={review} identity={identity} decide={decide} />
          )}
          {isOperator && review.evidence.length > 0 && Boolean(review.differences?.length) && (
            <p className="muted">
              Steps that already used this value keep it. To redo them too,{' '}
              <Link to={path`/runs/${review.run}`}>go to the run and rewind it</Link>.
            </p>
          )}
        </Card>
      </div>
    </Page>
  );
}

function Standing({
  review: { workflow, openedAt, expiresAt, assignees, quorum, approvals },
}: {
  review: ReviewView;
}) {
  const tally = (
    <>
      {approvals.length} of {quorum}
      {approvals.map(({ by, verdict, at, reason }) => (
        <p key={by} className="muted">
          {by} {verdict === 'correct' ? 'corrected' : 'approved'} it <When at={at} />
          {reason ? `: ${reason}` : '.'}
        </p>
      ))}
    </>
  );
  return (
    <Facts
      of={{
        Workflow: workflow,
        Asked: <When at={openedAt} />,
        Expires: <When at={expiresAt} />,
        'Assigned to': assignees?.join(', '),
        Approvals: quorum > 1 ? tally : undefined,
      }}
    />
  );
}
