import { PROTOCOL_RULES } from '../../apps/coordinator/src/access/protocol-rules.js';
import { ROUTE_RULES } from '../../apps/coordinator/src/access/route-rules.js';
import { describeWith } from '../support/further-programs.js';
import { mayCall, type Party } from './helm-network.fixture.js';
import { findHelm, type Manifest, ofKind, OTHERWISE, podOf, PRODUCTION, TRIAL } from './helm.fixture.js';

await describeWith("the chart's network", findHelm, (helm) => {
  let trial: Manifest[];
  let production: Manifest[];
  let otherwise: Manifest[];

  beforeAll(async () => {
    [trial, production, otherwise] = await Promise.all([
      helm.render(TRIAL),
      helm.render([PRODUCTION]),
      helm.render([OTHERWISE]),
    ]);
  });

  it('passes every route and the console through the Ingress, and not the metrics', () => {
    const { paths } = ofKind(production, 'Ingress')[0]!.spec.rules[0].http;
    const isPassed = (asked: string): boolean =>
      paths.some(
        ({ path, pathType }: Manifest) =>
          asked === path || (pathType === 'Prefix' && asked.startsWith(`${path}/`)),
      );
    const routes = Object.keys({ ...ROUTE_RULES, ...PROTOCOL_RULES }).flatMap(
      (name) => /\/\S*/.exec(name) ?? [],
    );
    expect([...routes, '/', '/icon.svg', '/assets/a.js'].filter((path) => !isPassed(path))).toEqual([]);
    expect(['/metrics', '/readyz'].filter(isPassed)).toEqual([]);
  });

  describe('its policies', () => {
    const OUTSIDE = undefined;
    const labelsOf = (objects: Manifest[], name: string): Party => podOf(objects, name).metadata.labels;

    it.each([
      ['coordinator', [443, 5432, 5672, 6379], ['postgres', 'rabbitmq', 'redis']],
      ['watchdog', [443, 5432, 5672, 6379], ['postgres', 'rabbitmq', 'redis']],
      ['gateway', [443, 5672], ['coordinator', 'rabbitmq']],
      ['apply', [443], ['coordinator']],
    ])('let %s pods call %j outside, and in a trial %j', (component, ports, parts) => {
      const callsOut = (port: number) =>
        mayCall(production, labelsOf(production, `muster-${component}`), OUTSIDE, port);
      expect([80, 443, 5432, 5672, 6379, 7070].filter(callsOut)).toEqual(ports);

      const inside = { coordinator: 7070, postgres: 5432, rabbitmq: 5672, redis: 6379 };
      const called = Object.entries(inside).filter(([name, port]) =>
        mayCall(trial, labelsOf(trial, `muster-${component}`), labelsOf(trial, `muster-${name}`), port),
      );
      expect(called.map(([name]) => name)).toEqual(parts);
    });

    it("keep a trial's Redis from strangers, and from a gateway that may call anything", async () => {
      const objects = await helm.render([...TRIAL, { gateways: { support: { egress: [{}] } } }]);
      const [gateway, redis] = [labelsOf(objects, 'muster-gateway'), labelsOf(objects, 'muster-redis')];
      expect(mayCall(objects, gateway, OUTSIDE, 6379)).toBe(true);
      expect([gateway, { app: 'shop' }].map((one) => mayCall(objects, one, redis, 6379))).toEqual([
        false,
        false,
      ]);
    });

    it('open the API to anyone, or to the clients that are named', () => {
      expect(mayCall(production, OUTSIDE, labelsOf(production, 'muster-coordinator'), 7070)).toBe(true);
      const callers = [
        { app: 'shop' },
        { app: 'prometheus' },
        labelsOf(otherwise, 'bus-gateway'),
        { app: 'other' },
      ];
      const answers = callers.map((one) =>
        mayCall(otherwise, one, labelsOf(otherwise, 'bus-coordinator'), 7070),
      );
      expect(answers).toEqual([true, true, true, false]);
    });
  });
});
