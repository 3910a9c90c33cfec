import type { UseQueryResult } from '@tanstack/react-query';
import { type ComponentProps, createContext, use } from 'react';
import { Link, useSearchParams } from 'react-router';
import type { EventView, RunView } from '#contracts';
import { path, useApi, withQuery } from '../../api/index.js';
import type { StepTree } from './step-tree.js';

export interface ShownRun {
  run: RunView;
  tree: StepTree;
  /** The path of the step whose panel is open. */
  selected: string | undefined;
  /** The event as a reveal gave it, or else as it is. */
  unmasked: (event: EventView) => EventView;
}

export const RunContext = createContext<ShownRun | undefined>(undefined);

export function useRun(): ShownRun {
  const shown = use(RunContext);
  if (!shown) throw new Error("This belongs within a run's page.");
  return shown;
}

/** One of the run's readings. Each costs the coordinator the whole trace, so a closed run's is read once. */
export function useReading<Answer>(name: string, query: Record<string, string> = {}): UseQueryResult<Answer> {
  const { run } = useRun();
  return useApi(withQuery(path`/runs/${run.id}/${name}`, query), { isLive: !run.closedAt });
}

/** Opens a step's panel, and keeps the view. An empty path closes it. */
export function StepLink({
  step,
  children,
  ...rest
}: { step: string } & Omit<ComponentProps<typeof Link>, 'to'>) {
  const [query] = useSearchParams();
  const { selected } = useRun();
  const search = new URLSearchParams({ ...Object.fromEntries(query), step }).toString();
  return (
    <Link to={{ search }} aria-current={step === selected ? 'true' : undefined} {...rest}>
      {children ?? step}
    </Link>
  );
}
