import { useSearchParams } from 'react-router';

type Changes = Record<string, string | undefined>;

/** The query of the page's address. In a change, what is empty is taken out and what isn't named stays. */
export function useAddress() {
  const [params, setParams] = useSearchParams();
  const query: Changes = Object.fromEntries(params);
  const changed = (changes: Changes) =>
    new URLSearchParams(
      Object.entries({ ...query, ...changes }).flatMap(([name, value]) => (value ? [[name, value]] : [])),
    );
  return {
    query,
    linkTo: (changes: Changes): string => `?${changed(changes).toString()}`,
    change: (changes: Changes): void => setParams(changed(changes), { replace: true }),
  };
}
