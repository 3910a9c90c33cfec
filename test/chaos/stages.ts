import assert from 'node:assert/strict';
import { infoField } from '../../libs/store/src/redis/servers.fixture.js';
import { eventually } from '../support/eventually.js';
import type { FleetOptions } from '../support/process-fleet.js';
import { ARCHIVE_FAULTS, archivingPair } from './archive-stage.js';
import { cutRepeatedly, type Fault, FAULTS } from './faults.js';
import { brokerCluster, plainPair, redisCluster, sentinelRedis, tlsPair } from './servers.js';

/** A topology of servers, and the faults that a fleet of its own meets there. */
export interface Stage<Servers extends FleetOptions = FleetOptions> {
  name: string;
  /** Its runs, as a share of the number asked for. */
  share: number;
  start: () => Promise<Servers>;
  faults: Fault<Servers>[];
}

/** Checks that a stage's faults fit its servers, and then forgets which those are. */
const stage = <Servers extends FleetOptions>(given: Stage<Servers>) => given as unknown as Stage;

const SIDE_SHARE = 0.03;
const ARCHIVE_SHARE = 0.1;

export const STAGES: Stage[] = [
  stage({ name: 'single', share: 1, start: plainPair, faults: FAULTS }),
  stage({ name: 'archive', share: ARCHIVE_SHARE, start: archivingPair, faults: ARCHIVE_FAULTS }),
  stage({
    name: 'broker-cluster',
    share: SIDE_SHARE,
    start: brokerCluster,
    faults: [
      {
        name: 'lose-broker-node',
        does: 'SIGKILL to the one of three RabbitMQ nodes that all use, which stays down',
        seconds: 10,
        // Services try the addresses in order, and a queue's leader is where it was declared.
        apply: (_scene, { nodes }) => nodes[0]?.kill(),
      },
    ],
  }),
  stage({
    name: 'sentinel',
    share: SIDE_SHARE,
    start: sentinelRedis,
    faults: [
      {
        name: 'sentinel-failover',
        does: "SIGKILL to Redis's primary, and Sentinel promotes a replica",
        seconds: 8,
        async apply(scene, { primary, replicas }) {
          await primary.kill();
          await scene.down('redis', 0);
          await eventually(async () => {
            const followers = await Promise.all(replicas.map((replica) => infoField(replica, 'slave0')));
            assert(
              followers.some((line) => line?.includes('state=online')),
              'No replica was promoted.',
            );
          });
        },
      },
    ],
  }),
  stage({
    name: 'redis-cluster',
    share: SIDE_SHARE,
    start: redisCluster,
    faults: [
      {
        name: 'kill-redis-shard',
        does: 'SIGKILL to the Redis Cluster node that holds the runs, which starts again',
        seconds: 8,
        async apply(scene, { nodes }) {
          const sizes = await Promise.all(nodes.map(async (node) => Number(await node.ask('dbsize'))));
          const fullest = nodes[sizes.indexOf(Math.max(...sizes))];
          await fullest?.kill();
          await scene.down('redis', 2000);
          await fullest?.start();
        },
      },
    ],
  }),
  stage({
    name: 'tls',
    share: SIDE_SHARE,
    start: tlsPair,
    faults: [
      {
        name: 'cut-tls',
        does: 'Every TLS connection to both is reset, several times',
        seconds: 5,
        apply: (_scene, { brokerProxy, redisProxy }) => cutRepeatedly(brokerProxy, redisProxy),
      },
    ],
  }),
];
