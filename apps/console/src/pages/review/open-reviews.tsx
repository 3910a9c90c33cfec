import { Link } from 'react-router';
import type { Page, ReviewView } from '#contracts';
import { path, useApi, useRole, withQuery } from '../../api/index.js';
import { Notice } from '../../ui/index.js';
import { gistOf, wordingOf } from './wording.js';
import './review.css';

const SHOWN = 5;

/** What a run and its child runs ask of a person. Nothing, if they ask nothing. */
export function OpenReviews({ run }: { run: string }) {
  const { data } = useApi<Page<ReviewView>>(withQuery('/reviews', { run, limit: SHOWN }));
  const isViewer = useRole('viewer');
  return (
    <>
      {data?.items.map((review) => (
        <Notice
          key={review.id}
          tone="warn"
          action={
            isViewer && (
              <Link className="button primary" to={path`/reviews/${review.id}`}>
                Review
              </Link>
            )
          }
        >
          <span className="review-gist">
            <strong>{wordingOf(review).title}.</strong> {gistOf(review)}
          </span>
        </Notice>
      ))}
      {data?.next && <p className="muted">More reviews are open. They appear as these are decided.</p>}
    </>
  );
}
