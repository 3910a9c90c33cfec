import type { Belief, SourceView } from '#contracts';
import { beliefsIn, isOlderVersion } from '#contracts/world-model';
import { call, useEvery } from '../../api/index.js';
import { ActionButton, AgentLinks, Badge, Card, Empty, Field, Loaded, textIn, When } from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';
import { driftIn, isDrained, subjectOf } from './beliefs.js';
import type { Fleet } from './condition.js';

/** Something of which agents believe a version. */
interface Subject extends Pick<Belief, 'of' | 'name'> {
  key: string;
  published?: SourceView;
  versions: Map<string, { agents: Set<string>; hasDrifted: boolean }>;
}

const hasDrift = ({ versions }: Subject): boolean => [...versions.values()].some((one) => one.hasDrifted);

/** Those with drift first. */
function subjectsOf({ agents, drifts }: Fleet, sources: SourceView[]): Subject[] {
  const subjects = new Map<string, Subject>();
  function subject({ of, name }: Pick<Belief, 'of' | 'name'>, agent = ''): Subject {
    // Rules with no name are an agent's own, and are held against no other's.
    const key = JSON.stringify([of, name, name ? '' : agent]);
    const found: Subject = subjects.get(key) ?? { key, of, name, versions: new Map() };
    subjects.set(key, found);
    return found;
  }
  for (const source of sources) subject({ of: 'source', name: source.name }).published = source;
  for (const agent of agents) {
    const working = agent.instances.filter((instance) => !isDrained(agent, instance));
    for (const belief of working.flatMap(({ worldModel = {} }) => beliefsIn(worldModel))) {
      const { versions } = subject(belief, agent.name);
      const version = versions.get(belief.version) ?? { agents: new Set<string>(), hasDrifted: false };
      version.agents.add(agent.name);
      version.hasDrifted ||= driftIn(belief, drifts.get(agent.name)) !== undefined;
      versions.set(belief.version, version);
    }
  }
  return [...subjects.values()].sort(
    (one, other) => Number(hasDrift(other)) - Number(hasDrift(one)) || one.name.localeCompare(other.name),
  );
}

function Versions({ subject: { versions, published } }: { subject: Subject }) {
  const newestFirst = [...versions].sort(([one], [other]) => (isOlderVersion(one, other) ? 1 : -1));
  return (
    <span className="agents-lines">
      {versions.size === 0 && <span className="muted">No running agent declares it</span>}
      {newestFirst.map(([version, { agents, hasDrifted }], at) => (
        <span key={version} className="row agents-belief">
          <code>{version}</code>
          <AgentLinks names={[...agents]} />
          {hasDrifted ? <Badge tone="warn">drift</Badge> : at > 0 && !published && <Badge>older</Badge>}
        </span>
      ))}
    </span>
  );
}

const Publish = ({ source }: { source?: string }) => (
  <ActionButton
    label={source ? 'Publish' : 'Publish a source'}
    role="operator"
    title={source ? `Publish a version of ${source}` : 'Publish a source'}
    verb="Publish"
    act={(form) =>
      call('/sources', { body: { name: source ?? textIn(form, 'name'), version: textIn(form, 'version') } })
    }
  >
    <p>
      Every agent that declares another version has then drifted. Those with <code>onDrift: reload</code>{' '}
      pause until they have reloaded.
    </p>
    {!source && (
      <Field label="Source">
        <input name="name" required />
      </Field>
    )}
    <Field label="Version">
      <input name="version" required />
    </Field>
  </ActionButton>
);

export function Worlds(fleet: Fleet) {
  return (
    <Card title="What the agents believe" actions={<Publish />}>
      <Loaded query={useEvery<SourceView>('/sources')} what="the sources">
        {(sources) => (
          <PagedTable
            label="World models"
            rows={subjectsOf(fleet, sources)}
            keyOf={({ key }) => key}
            empty={
              <Empty title="No agent declares a world model">
                Give an agent a <code>worldModel</code>, and Muster will notice when it works from stale
                facts.
              </Empty>
            }
            columns={[
              { title: 'Source or rules', cell: (subject) => <strong>{subjectOf(subject)}</strong> },
              { title: 'Believed by', cell: (subject) => <Versions subject={subject} /> },
              {
                title: 'Published',
                cell: ({ of, published }) =>
                  published ? (
                    <span className="row">
                      <code>{published.version}</code>
                      <span className="muted">
                        <When at={published.publishedAt} />
                      </span>
                    </span>
                  ) : (
                    of === 'source' && <span className="muted">Never</span>
                  ),
              },
              {
                title: 'Actions',
                head: <span className="unseen">Actions</span>,
                cell: ({ of, name }) => (
                  <div className="row agents-actions">{of === 'source' && <Publish source={name} />}</div>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
