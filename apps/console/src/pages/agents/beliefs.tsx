import type { AgentView, Belief, DriftView, InstanceDrift, InstanceView, WorldModel } from '#contracts';
import { beliefsIn } from '#contracts/world-model';
import { Badge } from '../../ui/index.js';
import './agents.css';

export const subjectOf = ({ of, name }: Pick<Belief, 'of' | 'name'>): string =>
  of === 'source' ? name : name ? `${name} rules` : 'own rules';

export const isDrained = ({ retiredBuilds = [] }: AgentView, { build }: InstanceView): boolean =>
  build !== undefined && retiredBuilds.includes(build);

export const driftIn = (belief: Belief, drift: DriftView | undefined): InstanceDrift | undefined =>
  drift?.drifts.find(
    ({ of, name, believed }) => of === belief.of && name === belief.name && believed === belief.version,
  );

/** A world model, with what the coordinator has found to be stale marked. */
export function Beliefs({
  model = {},
  drift,
}: {
  model: WorldModel | undefined;
  drift?: DriftView | undefined;
}) {
  const beliefs = beliefsIn(model);
  return (
    <span className="agents-lines">
      {beliefs.length === 0 && <span className="muted">None declared</span>}
      {beliefs.map((belief) => {
        const stale = driftIn(belief, drift);
        return (
          <span key={`${belief.of} ${belief.name}`} className="row agents-belief">
            {subjectOf(belief)} <code>{belief.version}</code>
            {stale && <Badge tone="warn">drift: should be {stale.current}</Badge>}
          </span>
        );
      })}
    </span>
  );
}
