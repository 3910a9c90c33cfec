import { Link } from 'react-router';
import type { ContractView } from '#contracts';
import { path, useEvery } from '../../api/index.js';
import { AgentLinks, Card, ContractLink, Empty, Loaded, Page } from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';
import { byContract, Deprecated, Marks, type Versions } from './versions.js';
import './contracts.css';

const distinct = (names: string[]): string[] => [...new Set(names)].sort();

const isUsed = ({ servedBy, usedBy }: ContractView): boolean => servedBy.length + usedBy.length > 0;

/** The newest, and those that are still in use. */
function LiveVersions({ versions }: { versions: Versions }) {
  const shown = versions.filter((version, at) => at === 0 || isUsed(version));
  return (
    <span className="contracts-lines">
      {shown.map((version) => (
        <span key={version.name} className="row">
          <Link to={path`/contracts/${version.name}`}>{version.version}</Link>
          <Deprecated version={version} />
        </span>
      ))}
      {versions.length > shown.length && <small>and {versions.length - shown.length} unused</small>}
    </span>
  );
}

export default function ContractsPage() {
  return (
    <Page title="Contracts" about="What each agent promises to take and to give, and who relies on it.">
      <Card>
        <Loaded query={useEvery<ContractView>('/contracts', { isLive: false })} what="the contracts">
          {(all) => (
            <PagedTable
              label="Contracts"
              rows={[...byContract(all).values()].sort(([a], [b]) => a.contract.localeCompare(b.contract))}
              keyOf={([{ contract }]) => contract}
              empty={
                <Empty title="No contracts yet">
                  Apply a <code>kind: Contract</code>, and Muster checks each task's input and output against
                  it.
                </Empty>
              }
              columns={[
                {
                  title: 'Contract',
                  cell: ([newest]) => (
                    <span className="contracts-lines">
                      <span className="row">
                        <strong>
                          <ContractLink name={newest.contract} />
                        </strong>
                        <Marks version={newest} />
                      </span>
                      {newest.description && <small>{newest.description}</small>}
                    </span>
                  ),
                },
                { title: 'Versions', cell: (versions) => <LiveVersions versions={versions} /> },
                {
                  title: 'Served by',
                  cell: (versions) => (
                    <AgentLinks names={distinct(versions.flatMap(({ servedBy }) => servedBy))} />
                  ),
                },
                {
                  title: 'Used by',
                  cell: (versions) =>
                    distinct(versions.flatMap(({ usedBy }) => usedBy.map(({ workflow }) => workflow))).join(
                      ', ',
                    ) || <span className="muted">No workflow</span>,
                },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
