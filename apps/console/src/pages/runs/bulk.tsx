import type { Page, RunSummary } from '#contracts';
import { CLOSED_STATES } from '#contracts/states';
import { call, path, useAction } from '../../api/index.js';
import { ActionButton, counted, FormDialog, Notice, ReasonField, textIn } from '../../ui/index.js';
import type { Filter } from './filters.js';

const AT_ONCE = 5;

const ACTIONS = [
  {
    name: 'freeze',
    verb: 'Freeze',
    done: 'Froze',
    fits: (run: RunSummary) => !run.frozen,
    effect: 'No new task starts, and results are held until you resume.',
  },
  {
    name: 'resume',
    verb: 'Resume',
    done: 'Resumed',
    fits: (run: RunSummary) => run.frozen,
    effect: 'Held results are applied, and the work goes on.',
  },
  {
    name: 'cancel',
    verb: 'Cancel',
    done: 'Canceled',
    fits: () => true,
    effect: "Their tasks and child runs are stopped. This can't be undone.",
  },
];

export interface Report {
  done: string;
  refusals: { run: string; message: string }[];
}

/** One run's refusal stops no other. */
async function actOnEach(runs: RunSummary[], action: string, reason: string): Promise<Report['refusals']> {
  const [waiting, refusals] = [[...runs], [] as Report['refusals']];
  const work = async (): Promise<void> => {
    for (let run = waiting.shift(); run; run = waiting.shift()) {
      const { id } = run;
      await call(path`/runs/${id}/${action}`, { body: { reason } }).catch((error: unknown) =>
        refusals.push({ run: id, message: (error as Error).message }),
      );
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return refusals;
}

export function SelectionActions({ runs, onDone }: { runs: RunSummary[]; onDone: (report: Report) => void }) {
  return ACTIONS.map(({ name, verb, done, fits, effect }) => {
    const fitting = runs.filter(fits);
    const label = `${verb} ${counted(fitting.length, 'run')}`;
    const act = async (form: FormData): Promise<void> => {
      const refusals = await actOnEach(fitting, name, textIn(form, 'reason'));
      onDone({ done: `${done} ${counted(fitting.length - refusals.length, 'run')}.`, refusals });
    };
    return (
      fitting.length > 0 && (
        <ActionButton key={name} label={label} role="operator" title={label} verb={verb} act={act}>
          <p>{effect}</p>
          <ReasonField />
        </ActionButton>
      )
    );
  });
}

/** Canceling in bulk knows only these two filters, and must never reach further than the list does. */
export function canCancelAll({ workflow, state, ...others }: Filter): boolean {
  const isClosed = CLOSED_STATES.some((closed) => closed === state);
  return (workflow ?? state) !== undefined && !isClosed && Object.keys(others).length === 0;
}

/** Counts first, with a dry run. */
export function CancelAll({ filter, onDone }: { filter: Filter; onDone: (report: Report) => void }) {
  const cancel = (more: object) => call<Page<RunSummary>>('/runs/cancel', { body: { ...filter, ...more } });
  const { mutate, reset, data, error } = useAction(() =>
    cancel({ reason: 'Counting what matches', dryRun: true }),
  );
  async function act(form: FormData): Promise<void> {
    const { items, next } = await cancel({ reason: textIn(form, 'reason') });
    onDone({ done: `Canceled ${counted(items.length, 'run')}.${next ? ' More match.' : ''}`, refusals: [] });
  }
  return (
    <>
      <button onClick={() => mutate(undefined)}>Cancel all that match</button>
      {error && <Notice tone="bad">{error.message}</Notice>}
      {data && (
        <FormDialog title="Cancel all that match" verb="Cancel" act={act} onClose={reset}>
          <p>
            This cancels {data.next && 'the oldest '}
            <strong>{counted(data.items.length, 'open run')}</strong>, on all pages, and any that come to
            match meanwhile. It can't be undone.
          </p>
          <ReasonField />
        </FormDialog>
      )}
    </>
  );
}
