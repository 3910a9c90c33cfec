import { Controller, Get, Module } from '@nestjs/common';
import { Registry } from 'prom-client';
import { systemClock } from '#clock';
import { type Role, silentLogger } from '#contracts';
import { startService } from '#service';
import { AccessControl } from './access-control.js';
import { denialOfRole } from './requirements.js';
import { ROUTE_RULES, ruleOf } from './route-rules.js';

test('a coordinator with a route that has no rule does not start', async () => {
  @Controller('v1')
  class Forgetful {
    @Get('secrets')
    secrets() {
      return [];
    }
  }
  @Module({ controllers: [Forgetful] })
  class Routes {}
  const registry = new Registry();
  const coordinator: any = { access: {} };
  const access = new AccessControl({
    coordinator,
    token: 't',
    jwts: undefined,
    clock: systemClock,
    registry,
  });

  const starting = startService({
    name: 'coordinator',
    module: Routes,
    settings: { host: '127.0.0.1', port: 0, shutdownGraceMs: 0 },
    logger: silentLogger,
    registry,
    checks: {},
    configure: (app) => access.attach(app),
  });
  await expect(starting).rejects.toThrow('The route GET /v1/secrets has no rule.');
});

/** A stream token is a narrower way to read, and nothing is stored for it. */
const isReading = (route: string) => route.startsWith('GET') || route.endsWith('/stream-token');

test('every route that changes something is recorded, except those that only bring work', () => {
  const unrecorded = Object.keys(ROUTE_RULES).filter(
    (route) => !isReading(route) && !ROUTE_RULES[route]?.action,
  );
  expect(unrecorded).toEqual([
    // It records only the first of a validation's requests.
    'POST /v1/validations',
    'POST /v1/runs',
    'POST /v1/runs/batch',
    'POST /v1/runs/:id/signals/:name',
    'POST /v1/blobs',
    'POST /v1/attempts/:attempt/blobs',
    'POST /v1/mail',
    'POST /v1/topics',
  ]);
});

test('a viewer can change nothing, and a reviewer only decides and reveals', () => {
  const changesBy = (role: Role) =>
    Object.keys(ROUTE_RULES).filter(
      (route) =>
        !isReading(route) &&
        ruleOf(route).role !== 'open' &&
        !denialOfRole({ name: '', roles: [role], namespaces: [] }, ruleOf(route), route),
    );
  // A batch can read, and its starts are checked one by one.
  expect(changesBy('viewer')).toEqual(['POST /v1/runs/batch']);
  expect(changesBy('reviewer')).toEqual([
    'POST /v1/runs/batch',
    'POST /v1/reviews/:id/decision',
    'POST /v1/runs/:id/reveal',
  ]);
});
