// The entry muster-bus/testing. It uses no test runner's globals, and opens no socket.
export type { Call, Fake, FakeTools } from './cast.js';
export { runAgent, type RunAgentOptions, type TaskOutcome } from './run-agent.js';
export { createTestFleet, type TestFleet, type TestFleetOptions } from './test-fleet.js';
export type { Person, TestRequest, TestRun } from './test-run.js';
export type { TestBlobs } from './test-blobs.js';
