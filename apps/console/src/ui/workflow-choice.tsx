import { useNames } from '../api/index.js';
import { useAddress } from './address.js';

/** Narrows a page to one workflow, which is held in the address as `?workflow=`. */
export function WorkflowChoice() {
  const { query, change } = useAddress();
  const names = useNames('Workflow');
  return (
    <select
      aria-label="Workflow"
      value={query.workflow ?? ''}
      onChange={(event) => change({ workflow: event.target.value })}
    >
      <option value="">All workflows</option>
      {[...new Set([...names, query.workflow ?? []].flat())].sort().map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}
