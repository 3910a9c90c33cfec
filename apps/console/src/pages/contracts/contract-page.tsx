import { Link, useParams } from 'react-router';
import type { ContractView } from '#contracts';
import { path, useEvery, withQuery } from '../../api/index.js';
import { AgentLinks, Badge, Card, Empty, Loaded, Notice, Page } from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';
import { SchemaCard } from './schema-card.js';
import { byContract, Deprecated, type Deprecation, hasSet, Marks, type Versions } from './versions.js';
import './contracts.css';

const Steps = ({ version: { usedBy } }: { version: ContractView }) => (
  <div className="contracts-lines">
    {usedBy.length === 0 && <span className="muted">No workflow</span>}
    {usedBy.map(({ workflow, step }) => (
      <p key={`${workflow} ${step}`}>
        <Link to={withQuery('/runs', { workflow })}>{workflow}</Link> <span className="muted">in step</span>{' '}
        {step}
      </p>
    ))}
  </div>
);

const VersionTable = ({ versions, shown }: { versions: Versions; shown: ContractView }) => (
  <Card title="Versions and users">
    <PagedTable
      label="Versions"
      rows={versions}
      keyOf={({ name }) => name}
      empty={null}
      columns={[
        {
          title: 'Version',
          cell: (version) => (
            <span className="row">
              <Link to={path`/contracts/${version.name}`} aria-current={version === shown}>
                {version.version}
              </Link>
              {version === shown && versions.length > 1 && <Badge tone="busy">shown below</Badge>}
              <Deprecated version={version} />
            </span>
          ),
        },
        { title: 'Served by', cell: ({ servedBy }) => <AgentLinks names={servedBy} /> },
        { title: 'Used by', cell: (version) => <Steps version={version} /> },
      ]}
    />
  </Card>
);

const DeprecationNotice = ({ of, version }: { of: Deprecation; version: string }) => (
  <Notice tone={hasSet(of) ? 'bad' : 'warn'}>
    <strong>{of.field ?? `Version ${version}`} is deprecated.</strong> {hasSet(of) ? 'Since' : 'From'}{' '}
    {of.sunset}, a new or changed definition that uses it is refused. What is applied keeps running. {of.note}
  </Notice>
);

function declarationOf({ declaration: { required, minConfidence } = {} }: ContractView): string | undefined {
  const demands = [
    required && 'comes with a declaration',
    minConfidence !== undefined && `has a confidence of at least ${minConfidence}`,
  ].filter(Boolean);
  return demands.length > 0 ? `A result counts only if it ${demands.join(' and ')}.` : undefined;
}

function Contract({ versions, shown }: { versions: Versions; shown: ContractView }) {
  const earlier = versions[versions.indexOf(shown) + 1];
  return (
    <>
      {shown.deprecated?.map((one) => (
        <DeprecationNotice key={one.field ?? ''} of={one} version={shown.version} />
      ))}
      <VersionTable versions={versions} shown={shown} />
      <SchemaCard side="input" version={shown} earlier={earlier} />
      <SchemaCard side="output" version={shown} earlier={earlier} />
    </>
  );
}

export default function ContractPage() {
  const { name = '' } = useParams();
  const [contract = '', wanted] = name.split('@');
  const query = useEvery<ContractView>('/contracts', { isLive: false });
  const versions = byContract(query.data ?? []).get(contract);
  // As in a definition, `@1` means the highest version that matches.
  const shown = versions?.find(({ version }) => !wanted || `${version}.`.startsWith(`${wanted}.`));
  return (
    <Page
      key={contract}
      title={shown?.name ?? name}
      badges={shown && <Marks version={shown} />}
      about={shown && [shown.description, declarationOf(shown)].filter(Boolean).join(' ')}
    >
      <Loaded query={query} what="this contract">
        {() =>
          versions && shown ? (
            <Contract versions={versions} shown={shown} />
          ) : (
            <Empty title={`This namespace has no such ${versions ? 'version' : 'contract'}`}>
              See <Link to="/contracts">those that it has</Link>.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
