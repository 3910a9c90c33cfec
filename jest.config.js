import { availableParallelism } from 'node:os';

const swc = {
  jsc: {
    target: 'es2023',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true, verbatimModuleSyntax: true },
  },
};

export default {
  roots: ['apps', 'libs', 'test'],
  testMatch: ['**/*.spec.ts'],
  testTimeout: 60_000,
  // Specs mostly wait for servers. Workers must not be recycled: one of them holds the shared broker.
  maxWorkers: Math.min(4, availableParallelism()),
  reporters: ['default', '<rootDir>/scripts/totals-reporter.js'],
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', swc] },
  moduleNameMapper: {
    '^#(coordinator|agent-gateway|watchdog)$': '<rootDir>/apps/$1/src/index.ts',
    '^#worker/blob-transfer$': '<rootDir>/libs/worker/src/blob-transfer.ts',
    '^#agent-gateway/folder$': '<rootDir>/apps/agent-gateway/src/folder.ts',
    '^#(contracts|clock|definitions|engine|insight|store|bus|control|worker|local|service|sdk)$':
      '<rootDir>/libs/$1/src/index.ts',
    '^#(service|sdk)/(plain|implied)$': '<rootDir>/libs/$1/src/$2.ts',
    '^#cli/input$': '<rootDir>/apps/cli/src/input/index.ts',
    '^muster-bus/nest$': '<rootDir>/libs/sdk/src/nest/index.ts',
    '^muster-bus/testing$': '<rootDir>/apps/test-kit/src/index.ts',
    '^muster-bus$': '<rootDir>/libs/sdk/src/index.ts',
    '^@fastify/middie$': '<rootDir>/test/support/middie.cjs',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
};
