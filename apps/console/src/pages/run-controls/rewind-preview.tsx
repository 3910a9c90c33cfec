import { useEffect, useState } from 'react';
import type { Json, RewindPreview } from '#contracts';
import { call } from '../../api/index.js';
import { Badge, count, Loading, Notice, readJson, spending, type Tone } from '../../ui/index.js';
import { Changes } from './comparison.js';
import { routeOf, type RunProps, stepName } from './controls.js';

/** Each dry run is in the record of actions, so none is made for every key that is typed. */
const TYPING_PAUSE_MS = 600;
const SHOWN_STEPS = 12;

interface PreviewProps extends RunProps {
  step: string;
  output: Json | undefined;
  correction: string | undefined;
}

interface Answer {
  step: string;
  correction: string | undefined;
  corrected?: Json | undefined;
  preview?: RewindPreview;
  error?: string;
}

/** Not a query: what is typed may be sensitive and belongs in no cache, and nothing should repeat the call. */
function useDryRun(route: string, step: string, correction: string | undefined): Answer | undefined {
  const [answer, setAnswer] = useState<Answer>();
  const isCurrent = answer?.step === step && answer.correction === correction;
  const isTyping = answer?.step === step && answer.correction !== undefined && correction !== undefined;
  useEffect(() => {
    if (isCurrent) return undefined;
    const stop = new AbortController();
    const ask = async (): Promise<Partial<Answer>> => {
      const corrected = correction === undefined ? undefined : readJson(correction, 'The corrected output');
      const body = { step, output: corrected, dryRun: true };
      return { corrected, preview: await call<RewindPreview>(route, { body, signal: stop.signal }) };
    };
    const show = (found: Partial<Answer>): void => {
      if (!stop.signal.aborted) setAnswer({ step, correction, ...found });
    };
    const timer = setTimeout(
      () => void ask().then(show, (error: unknown) => show({ error: (error as Error).message })),
      isTyping ? TYPING_PAUSE_MS : 0,
    );
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [route, step, correction, isCurrent, isTyping]);
  return isCurrent || isTyping ? answer : undefined;
}

export function Preview({ run, step, output, correction }: PreviewProps) {
  const answer = useDryRun(`${routeOf(run)}/rewind`, step, correction);
  if (!answer) return <Loading what="the preview" />;
  const { preview, corrected, error } = answer;
  if (!preview)
    return (
      <div>
        <Notice tone="warn">{error}</Notice>
      </div>
    );
  const { again, kept, criticalSteps, costBefore, saving, cancels } = preview;
  const named = (paths: string[]): string[] => paths.map((path) => stepName(run, path));
  const [cost, saved] = [spending(costBefore), spending(saving)];
  return (
    <section className="stack controls-preview" aria-label="Preview">
      {corrected !== undefined && <Changes label="Your correction" yours={corrected} before={output} />}
      <Steps
        title="Runs again"
        tone="busy"
        paths={named(again.map(({ path }) => path))}
        note={cost && `cost ${cost} before`}
      />
      <Steps title="Kept" tone="good" paths={named(kept)} note={saved && `saves ${saved}`} />
      <p>
        {cancels
          ? 'This run will be canceled, and a new one takes its place.'
          : 'A new run starts, and this one stays as it is.'}{' '}
        Steps that were never reached run as usual.
      </p>
      {criticalSteps.length > 0 && (
        <Notice tone="warn">
          <label className="controls-consent">
            <input key={criticalSteps.join()} type="checkbox" name="consent" required />
            <span>
              I consent to repeating the side effects of{' '}
              <strong>{criticalSteps.slice(0, SHOWN_STEPS).join(', ')}</strong>
              {criticalSteps.length > SHOWN_STEPS && ` and ${count(criticalSteps.length - SHOWN_STEPS)} more`}
              , after a new approval.
            </span>
          </label>
        </Notice>
      )}
    </section>
  );
}

function Steps({
  title,
  tone,
  paths,
  note,
}: {
  title: string;
  tone: Tone;
  paths: string[];
  note: string | undefined;
}) {
  return (
    <div className="controls-change">
      <h3>
        {title} {note && <span className="muted">· {note}</span>}
      </h3>
      <ul className="row" aria-label={title}>
        {paths.slice(0, SHOWN_STEPS).map((path) => (
          <li key={path}>
            <Badge tone={tone}>{path}</Badge>
          </li>
        ))}
        {paths.length > SHOWN_STEPS && <li>and {count(paths.length - SHOWN_STEPS)} more</li>}
        {paths.length === 0 && <li className="muted">Nothing</li>}
      </ul>
    </div>
  );
}
