import type { Page, ReviewView, RunControls, RunView } from '#contracts';
import { path, useApi, useRole, withQuery } from '../../api/index.js';

export interface RunProps {
  run: RunView;
}

export const routeOf = ({ id }: Pick<RunView, 'id'>): string => path`/runs/${id}`;

/** The one step of an agent's run has an empty path, and goes by the agent's name. */
export const stepName = (run: RunView, step: string): string => step || (run.agent ?? step);

export const useControls = (run: RunView, step?: string): RunControls | undefined =>
  useApi<RunControls>(withQuery(`${routeOf(run)}/controls`, { step })).data;

export function useReviews(run: RunView): ReviewView[] {
  const isOpen = !run.closedAt;
  const { data } = useApi<Page<ReviewView>>(withQuery('/reviews', { run: run.id }), { isEnabled: isOpen });
  return (isOpen && data?.items) || [];
}

/** Whoever sees a run without being a viewer has submitted it, and may signal and cancel it. */
export const useStewardRole = (): 'operator' | 'submitter' => (useRole('viewer') ? 'operator' : 'submitter');
