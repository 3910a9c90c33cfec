import { useId, useRef, useState } from 'react';
import type { Grant, Identity, ReviewDecision, ReviewKind, ReviewView } from '#contracts';
import { kindOf } from '#contracts/review-kinds';
import { useAction } from '../../api/index.js';
import { counted, Field, holdsMask, Notice, readJson, textIn } from '../../ui/index.js';
import { approvalsLeftAfter, rightsIn } from './rights.js';
import { needsReason, takesWords, type Verdict, wordingOf } from './wording.js';

const NAMES: Record<Verdict, string> = { approve: 'Approve', correct: 'Correct', reject: 'Reject' };

const GRANTS: Partial<Record<ReviewKind, Partial<Record<keyof Grant, string>>>> = {
  cycle: { rounds: 'More rounds', tokens: 'More tokens' },
  budget: { tokens: 'More tokens', costUsd: 'More US dollars' },
};

/** Where the value is the step's input, it would be a misleading start for its output. */
const STARTS_EMPTY: ReviewKind[] = [
  'escalation',
  'budget',
  'cycle',
  'result-expired',
  'question',
  'interrupted',
];

function draftOf(review: ReviewView): string {
  if (STARTS_EMPTY.includes(kindOf(review))) return '';
  return JSON.stringify(review.expected === undefined ? review.actual : review.expected, null, 2);
}

function decisionIn(form: FormData, review: ReviewView, verdict: Verdict): ReviewDecision {
  const reason = textIn(form, 'reason') || undefined;
  if (!reason && needsReason(review, verdict)) throw new Error(`Give a reason to ${verdict} this.`);
  if (verdict === 'correct') {
    const text = textIn(form, 'output');
    if (!text) throw new Error('Write what the run should go on with.');
    const isWords = takesWords(review) && !form.has('isJson');
    return { verdict, reason, output: isWords ? text : readJson(text, 'The corrected output') };
  }
  const given = Object.keys(GRANTS[kindOf(review)] ?? {}).filter((name) => textIn(form, name));
  const grant = Object.fromEntries(given.map((name) => [name, Number(textIn(form, name))]));
  return { verdict, reason, grant: verdict === 'approve' && given.length > 0 ? grant : undefined };
}

interface DecisionProps {
  review: ReviewView;
  identity: Identity;
  decide: (decision: ReviewDecision) => Promise<void>;
}

export function Decision({ review, identity, decide }: DecisionProps) {
  const [form, id] = [useRef<HTMLFormElement>(null), useId()];
  const [isCorrecting, setCorrecting] = useState(false);
  const reason = useRef<HTMLTextAreaElement>(null);
  const { mutate, reset, error, isPending } = useAction(async (verdict: Verdict) => {
    if (needsReason(review, verdict) && !reason.current?.value.trim()) reason.current?.focus();
    if (form.current) await decide(decisionIn(new FormData(form.current), review, verdict));
  });
  const { effects } = wordingOf(review);
  const { verdicts, why } = rightsIn(review, identity);
  const offered = verdicts.filter((verdict) => effects[verdict] && (!isCorrecting || verdict === 'correct'));
  const setMode = (isOn: boolean): void => {
    reset();
    setCorrecting(isOn);
    // The button Back is about to go, and would take the keyboard's place with it.
    if (!isOn) reason.current?.focus();
  };
  const choose = (verdict: Verdict): void => {
    if (verdict === 'correct' && !isCorrecting) setMode(true);
    else if (!isPending && form.current?.reportValidity()) mutate(verdict);
  };
  const instructs = kindOf(review) === 'cycle' && offered.includes('approve');
  const due = offered.filter((verdict) => needsReason(review, verdict));
  const need = due.length > 0 ? `Needed to ${EITHER.format(due)}.` : 'Optional.';
  return (
    // Enter in a field must not choose a verdict.
    <form ref={form} className="stack" onSubmit={(event) => event.preventDefault()}>
      {why && <Notice tone="plain">{why}</Notice>}
      {isCorrecting && <Correction review={review} />}
      {offered.length > 0 && (
        <Field
          label="Reason"
          hint={`${instructs ? 'To approve, tell the planner here what to do differently. ' : ''}${need} It is recorded with your name.`}
        >
          <textarea ref={reason} name="reason" rows={2} />
        </Field>
      )}
      {offered.includes('approve') && <Grants of={GRANTS[kindOf(review)]} />}
      {error && <Notice tone="bad">{error.message}</Notice>}
      <div className="review-verdicts">
        {offered.map((verdict) => (
          <div key={verdict}>
            <button
              type="button"
              className={classOf(verdict, isCorrecting || Boolean(review.differences?.length))}
              aria-describedby={`${id}-${verdict}`}
              aria-disabled={isPending}
              onClick={() => choose(verdict)}
            >
              {NAMES[verdict]}
            </button>
            <p id={`${id}-${verdict}`}>
              {effects[verdict]} {stillNeeded(review, verdict)}
            </p>
          </div>
        ))}
        {isCorrecting && (
          <div>
            <button type="button" className="quiet" onClick={() => setMode(false)}>
              Back
            </button>
          </div>
        )}
      </div>
    </form>
  );
}

const EITHER = new Intl.ListFormat('en-GB', { type: 'disjunction' });

function stillNeeded(review: ReviewView, verdict: Verdict): string | undefined {
  const more = approvalsLeftAfter(review, verdict);
  return more > 0 ? `First, ${counted(more, 'other person', 'other people')} must approve.` : undefined;
}

function classOf(verdict: Verdict, isWrong: boolean): string | undefined {
  if (verdict === 'reject') return 'danger';
  return verdict === (isWrong ? 'correct' : 'approve') ? 'primary' : undefined;
}

function Correction({ review }: { review: ReviewView }) {
  const draft = draftOf(review);
  if (takesWords(review)) {
    return (
      <>
        <Field label={kindOf(review) === 'question' ? 'Answer' : 'Instructions'}>
          <textarea name="output" rows={4} autoFocus />
        </Field>
        <label className="row">
          <input type="checkbox" name="isJson" /> It is JSON
        </label>
      </>
    );
  }
  const start = review.expected === undefined ? '' : ' It starts as the expected value.';
  const hint = holdsMask(draft) ? 'Reveal the masked values first, or write over them.' : `As JSON.${start}`;
  return (
    <Field label={kindOf(review) === 'critical' ? 'Corrected input' : 'Corrected output'} hint={hint}>
      <textarea
        // Masking again must take what was revealed out of the draft too.
        key={draft}
        name="output"
        className="review-json"
        rows={Math.min(14, Math.max(4, draft.split('\n').length))}
        defaultValue={draft}
        spellCheck={false}
        autoComplete="off"
        autoCapitalize="off"
        autoFocus
      />
    </Field>
  );
}

function Grants({ of }: { of: Partial<Record<keyof Grant, string>> | undefined }) {
  if (!of) return null;
  return (
    <details>
      <summary>How much more to allow</summary>
      <div className="review-grants">
        {Object.entries(of).map(([name, label]) => (
          <Field key={name} label={label}>
            <input
              name={name}
              type="number"
              min={name === 'costUsd' ? 0 : 1}
              step={name === 'costUsd' ? 'any' : 1}
            />
          </Field>
        ))}
        <p className="muted">If you leave these empty, an approval allows as much again of what is spent.</p>
      </div>
    </details>
  );
}
