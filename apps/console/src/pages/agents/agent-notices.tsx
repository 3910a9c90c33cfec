import { Link } from 'react-router';
import type { AgentView, DeviationView, DriftView, Page } from '#contracts';
import { useApi, withQuery } from '../../api/index.js';
import { Notice, When } from '../../ui/index.js';
import { subjectOf } from './beliefs.js';
import { ResetBreaker } from './breaker.js';
import { isUnserved } from './condition.js';

function DriftNotice({ drift: { drifts, reload } }: { drift: DriftView }) {
  const action = reload?.failure && (
    <Link className="button" to="/">
      Find its review
    </Link>
  );
  return (
    <Notice tone={reload?.failure ? 'bad' : 'warn'} action={action}>
      <strong>{drifts.length > 0 ? 'It has drifted.' : 'It gave a stale result.'}</strong>{' '}
      {drifts.map(
        (one) =>
          `It believes ${subjectOf(one)} ${one.believed}, but ${one.published ? `${one.current} is published` : `another instance has ${one.current}`}. `,
      )}
      {!reload && 'It is not being reloaded. Restart the stale instances, drain their build, or freeze it.'}
      {reload && (
        <>
          It was paused to reload <When at={reload.since} />
          {reload.failure ? `, which failed: ${reload.failure}` : ', and resumes by itself once it has.'}
        </>
      )}
    </Notice>
  );
}

function DeviationNotice({ agent }: { agent: string }) {
  const filter = { agent, state: 'open' };
  const { data } = useApi<Page<DeviationView>>(withQuery('/deviations', { ...filter, limit: 1 }));
  const latest = data?.items[0];
  if (!latest) return null;
  const action = (
    <Link className="button" to={withQuery('/audit', { view: 'deviations', ...filter, id: latest.id })}>
      Open the register
    </Link>
  );
  return (
    <Notice tone="plain" action={action}>
      <strong>{data.next ? 'It has open deviations. The latest:' : 'It has an open deviation:'}</strong>{' '}
      {latest.cause}
    </Notice>
  );
}

/** What is wrong with an agent, and what to do about it. */
export function AgentNotices({ agent, drift }: { agent: AgentView; drift: DriftView | undefined }) {
  return (
    <>
      {agent.breaker !== 'closed' && (
        <Notice tone={agent.breaker === 'open' ? 'bad' : 'warn'} action={<ResetBreaker agent={agent.name} />}>
          <strong>Its breaker is {agent.breaker}.</strong> It failed too often, so its tasks wait or go to
          their fallbacks. A probe that succeeds closes the breaker. If you have mended the cause, reset it
          now.
        </Notice>
      )}
      {isUnserved(agent) && (
        <Notice tone="warn">
          <strong>Nothing serves it.</strong> Its tasks wait until you start a gateway or a worker that does.
        </Notice>
      )}
      {drift && <DriftNotice drift={drift} />}
      <DeviationNotice agent={agent.name} />
    </>
  );
}
