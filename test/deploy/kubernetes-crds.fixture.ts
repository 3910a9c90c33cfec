import type { Manifest } from './helm.fixture.js';

const text = { type: 'string' };
const whole = { type: 'integer' };
const texts = { type: 'object', additionalProperties: text };
const unchecked = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const listOf = (items: object) => ({ type: 'array', items });
const fields = (properties: object) => ({ type: 'object', properties });

function standIn(group: string, version: string, kind: string, spec: object): Manifest {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: fields({ spec: fields(spec) }) };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  };
}

const relabeling = fields({ action: text, sourceLabels: listOf(text), targetLabel: text, replacement: text });
const rule = fields({ alert: text, record: text, expr: text, for: text, labels: texts, annotations: texts });
const trigger = fields({
  type: text,
  name: text,
  metricType: text,
  metadata: texts,
  authenticationRef: fields({ name: text }),
});

/** They have only the fields that the chart uses. Look a new one up in the real definition before adding it. */
export const STAND_IN_CRDS = [
  standIn('monitoring.coreos.com', 'v1', 'ServiceMonitor', {
    selector: fields({ matchLabels: texts }),
    endpoints: listOf(fields({ port: text, interval: text, relabelings: listOf(relabeling) })),
  }),
  standIn('monitoring.coreos.com', 'v1', 'PrometheusRule', {
    groups: listOf(fields({ name: text, interval: text, rules: listOf(rule) })),
  }),
  standIn('keda.sh', 'v1alpha1', 'ScaledObject', {
    scaleTargetRef: fields({ name: text }),
    minReplicaCount: whole,
    maxReplicaCount: whole,
    advanced: fields({ horizontalPodAutoscalerConfig: fields({ name: text, behavior: unchecked }) }),
    triggers: listOf(trigger),
  }),
];
