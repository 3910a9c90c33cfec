import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { describeWith } from '../support/further-programs.js';
import { freshFolder } from '../support/services.js';
import { selects } from './helm-network.fixture.js';
import { CHART, findHelm, type Manifest, ofKind, PRODUCTION, workloadsIn } from './helm.fixture.js';
import { read } from './prometheus-queries.fixture.js';

await describeWith("the chart's monitoring and scaling", findHelm, (helm) => {
  let production: Manifest[];
  beforeAll(async () => void (production = await helm.render([PRODUCTION])));

  it('has Prometheus find the pods of each service once, under its job', () => {
    const { selector, endpoints } = ofKind(production, 'ServiceMonitor')[0]!.spec;
    const [{ port, relabelings }] = endpoints;
    const targets = ofKind(production, 'Service')
      .filter(({ metadata, spec }) => selects(selector, metadata.labels) && spec.ports[0].name === port)
      .flatMap(({ metadata, spec }) =>
        workloadsIn(production)
          .filter((one) => selects({ matchLabels: spec.selector }, one.spec.template.metadata.labels))
          .map((one) => [
            relabelings[0].replacement.replace('$1', metadata.labels['app.kubernetes.io/component']),
            one.metadata.name,
          ]),
      );
    expect(targets).toEqual([
      ['muster-coordinator', 'muster-coordinator'],
      ['muster-watchdog', 'muster-watchdog'],
      ['muster-gateway', 'muster-gateway-research'],
      ['muster-gateway', 'muster-gateway-tools'],
    ]);
  });

  it('holds the alerts and the dashboard as they are, also once it is packaged', async () => {
    const folder = await freshFolder();
    const said = await helm.run(['package', CHART, '--destination', folder]);
    const objects = await helm.render([PRODUCTION], /\S+\.tgz/.exec(said)![0]);
    expect(ofKind(objects, 'PrometheusRule')[0]!.spec).toEqual(parse(read('deploy/prometheus/alerts.yml')));
    const dashboard = ofKind(objects, 'ConfigMap')[0]!.data['muster.json'];
    expect(JSON.parse(dashboard)).toEqual(JSON.parse(read('deploy/grafana/muster.json')));
  });

  it('says so if git has checked a link out as a plain file', async () => {
    const chart = await freshFolder();
    await cp(CHART, chart, { recursive: true, dereference: true });
    await writeFile(join(chart, 'files/alerts.yml'), '../../../prometheus/alerts.yml');
    await expect(helm.render([PRODUCTION], chart)).rejects.toThrow(
      'files/alerts.yml must be a symbolic link',
    );
  });

  it("scales a gateway by each agent's demand, and leaves its replicas to the autoscaler", () => {
    const series =
      '{namespace="fleet",service="muster-coordinator",muster_namespace="default",agent="search"}';
    const { triggers, scaleTargetRef } = ofKind(production, 'ScaledObject')[0]!.spec;
    expect(triggers.map(({ metadata }: Manifest) => metadata)).toMatchObject([
      {
        query: `max(muster_agent_tasks_demand${series})`,
        threshold: '8',
        ignoreNullValues: 'false',
      },
      { threshold: '2' },
    ]);
    const scaled = ofKind(production, 'Deployment').filter(({ spec }) => !('replicas' in spec));
    expect(scaled.map(({ metadata }) => metadata.name)).toEqual([scaleTargetRef.name]);
  });
});
