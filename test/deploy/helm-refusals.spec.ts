import { parse } from 'yaml';
import { describeWith } from '../support/further-programs.js';
import { findHelm, LEAST } from './helm.fixture.js';

await describeWith('the chart refuses', findHelm, (helm) => {
  const gateway = (more: string) => `gateways: { a: { path: /a, brokerUrl: { key: a }, ${more} } }`;

  it.each([
    ['coordinator: { replica: 1 }', /'\/coordinator'.*'replica' not allowed/],
    ['watchdog: { replicas: two }', /'\/watchdog\/replicas'.*want integer/],
    ['settings: { MUSTER_RETENSION: 3d }', /'\/settings'.*'MUSTER_RETENSION' not allowed/],
    ['image: { tag: 1.10 }', /'\/image\/tag'.*want string/],
    ['token: hunter2', /'\/token'.*want object/],
    ['blobs: { s3: "s3://a1?endpoint=https://key:secret@host" }', /'\/blobs\/s3'/],
    ['gateways: { My_Agents: { path: /a } }', /'\/gateways'.*'My_Agents' not allowed/],
    [gateway('shutdownGrace: 10 minutes'), /'\/gateways\/a\/shutdownGrace'/],
    [gateway('egress: [{ port: 80 }]'), /'\/gateways\/a\/egress\/0'.*'port' not allowed/],
    ['image: { repository: "" }', 'image.repository is not set'],
    ['coordinator: { replicas: 2 }', 'blobs must be shared'],
    ['{ coordinator: { replicas: 2 }, blobs: { volume: { existingClaim: a } } }', 'blobs must be shared'],
    ['blobs: { s3: "s3://files", volume: { existingClaim: a } }', 'blobs has both'],
    ['settings: { MUSTER_BLOB_STORE: /tmp }', 'settings has MUSTER_BLOB_STORE, which is set by blobs'],
    [
      'coordinator: { env: [{ name: MUSTER_BLOB_STORE, value: /tmp }] }',
      'coordinator.env has MUSTER_BLOB_STORE',
    ],
    ['settings: { MUSTER_WEBHOOK_SECRET: a }', 'settings has MUSTER_WEBHOOK_SECRET in plain text'],
    [gateway('env: [{ name: MUSTER_TOKEN, value: a }]'), 'gateways.a.env has MUSTER_TOKEN in plain text'],
    ['settings: { MUSTER_XAPI_URL: "https://me:secret@host" }', 'MUSTER_XAPI_URL in plain text'],
    ['postgres: { trial: { enabled: true } }', 'needs postgres.enabled'],
    [
      '{ redis: { trial: { enabled: true } }, settings: { MUSTER_REDIS_REPLICAS: 1 } }',
      'no replica to wait for',
    ],
    ['ingress: { enabled: true }', 'ingress.host is not set'],
    ['gateways: { a: { path: /a } }', 'gateways.a.brokerUrl must refer to a broker user of its own'],
    ['gateways: { a: { path: /a, brokerUrl: { name: muster, key: amqp-url } } }', 'a broker user of its own'],
    ['definitions: { a: {} }', 'definitions.a needs either path'],
    [`definitions: { ${'a'.repeat(40)}: { path: /a } }`, 'over 52 characters'],
    [gateway('image: { repository: agents }'), 'gateways.a.image needs a tag or a digest'],
    [
      gateway('autoscaling: { minReplicas: 3, maxReplicas: 2, agents: { a: 1 } }'),
      /above its maxReplicas\.\s+gateways\.a\.autoscaling needs autoscaler\.prometheusUrl/,
    ],
  ])('%s', async (values, reason) => {
    await expect(helm.render([LEAST, parse(values)])).rejects.toThrow(reason);
  });
});
