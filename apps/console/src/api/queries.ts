import {
  QueryClient,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryResult,
} from '@tanstack/react-query';
import type { Page } from '#contracts';
import { ApiError, call, withQuery } from './http.js';
import { onSessionChange } from './session.js';

const POLL_MS = 3000;

export const isOutage = (error: unknown): boolean => error instanceof ApiError && error.isOutage;

export const queries = new QueryClient({
  defaultOptions: {
    // A browser that thinks it is offline can still reach a coordinator on its own machine.
    queries: {
      networkMode: 'always',
      retry: false,
      refetchInterval: ({ state }) => (isOutage(state.error) ? POLL_MS : false),
    },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

// Nothing that one token or namespace was shown may be shown to the next.
onSessionChange(() => queries.clear());

export interface ReadOptions {
  /** Read again every few seconds, while the tab is in view. @default true */
  isLive?: boolean;
  /** @default true */
  isEnabled?: boolean;
}

/** Reads a route of the API. All who read the same route share one request. */
export function useApi<Answer>(
  route: string,
  { isLive = true, isEnabled = true }: ReadOptions = {},
): UseQueryResult<Answer> {
  return useQuery({
    queryKey: [route],
    queryFn: ({ signal }) => call<Answer>(route, { signal }),
    enabled: isEnabled,
    ...(isLive && { refetchInterval: POLL_MS }),
  });
}

/** The whole of a list that the definitions bound, such as the agents. `route` has no query. */
export function useEvery<Item>(route: string, { isLive = true } = {}): UseQueryResult<Item[]> {
  return useQuery({
    queryKey: ['every', route],
    async queryFn({ signal }) {
      const items: Item[] = [];
      let after: string | null = null;
      do {
        const page: Page<Item> = await call(withQuery(route, { after }), { signal });
        items.push(...page.items);
        after = page.next;
      } while (after !== null);
      return items;
    },
    ...(isLive && { refetchInterval: POLL_MS }),
  });
}

/** The names of the definitions of one kind. */
export function useNames(kind: 'Agent' | 'Workflow'): string[] {
  const { data = [] } = useEvery<{ kind: string; name: string }>('/definitions', { isLive: false });
  return data.flatMap((one) => (one.kind === kind ? one.name : []));
}

/** Changes something, and then has all that is on the page read again. */
export function useAction<Input, Answer>(
  act: (input: Input) => Promise<Answer>,
): UseMutationResult<Answer, Error, Input> {
  return useMutation({ mutationFn: act, onSettled: () => void queries.invalidateQueries() });
}
