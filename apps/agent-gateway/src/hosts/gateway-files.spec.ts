import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DEFAULT_LIMITS } from '#contracts';
import { folderOf } from '../folder.fixture.js';
import { loadAgents } from '../load-agents.js';

const ENV = { AGENT_TOKEN: 'two\nlines of a secret', MUSTER_AMQP_URL: 'amqp://127.0.0.1' };
const COMMAND = 'kind: Command\nname: one\ncommand: [cat]\n';
const GRPC = 'kind: Grpc\nname: one\naddress: 127.0.0.1:50051\n';
const HTTP = 'kind: Http\nname: one\n';
const MODEL = 'kind: Model\nname: one\nmodel: small\nurl: http://127.0.0.1:1/v1\n';

async function mistakesIn(files: Record<string, string>): Promise<string> {
  const folder = await folderOf(files);
  const error: any = await loadAgents(folder, DEFAULT_LIMITS, ENV).catch((thrown: unknown) => thrown);
  return error.message.replaceAll(`${folder}/`, '');
}

it('reads every gateway file and no other, however it was saved', async () => {
  const folder = await folderOf({
    'gateway.yaml': `${COMMAND}description: Echoes.\nconcurrency: 4\n---\n---\n${GRPC.replace('one', 'two')}`,
    'deep/tools.gateway.json': '\ufeff[{ "kind": "Command", "name": "three", "command": ["cat"] }]',
    'empty.gateway.yml': '# Nothing yet.',
    'mygateway.yaml': 'kind: Agent',
  });
  const windows = `\ufeff${COMMAND.replace('one', 'four').replaceAll('\n', '\r\n')}`;
  await writeFile(join(folder, 'Windows.Gateway.YML'), windows, 'utf16le');
  expect(await loadAgents(folder)).toMatchObject([
    { name: 'four', concurrency: 1 },
    { name: 'three' },
    { name: 'one', description: 'Echoes.', concurrency: 4 },
    { name: 'two' },
  ]);
  expect(await loadAgents(join(folder, 'gateway.yaml'))).toHaveLength(2);
});

it.each([
  ['kind: Comand\nname: one', 1, 'Did you mean "Command"?'],
  ['kind: Agent\nname: one', 1, 'Move this Agent to a file of another name.'],
  ['kind: Command\nname: one\ncomand: [cat]', 3, 'Did you mean "command"?'],
  ['kind: Command\nname: one\ncommand: python3 agent.py', 3, 'as a list'],
  ['kind: Command\nname: one\ncommand: [sleep, 1.10]', 3, 'put it in quotes'],
  ['kind: Command\nname: one\ncommand: [cat, "${{ input.file }}"]', 3, 'Arguments are fixed.'],
  [`${COMMAND}mode: chek`, 4, 'Did you mean "check"?'],
  [`${COMMAND}blobs: true`, 4, 'That takes "mode: envelope"'],
  [`${MODEL}blobs: true`, 5, 'never told where blobs are'],
  [`${COMMAND}cwd: absent`, 4, 'There is no folder at absent.'],
  [`${COMMAND}env: [MUSTER_AMQP_URL]`, 4, 'never passed on'],
  [`${COMMAND}env: [KEY=secret]`, 4, "Expected a variable's name"],
  [`${COMMAND}env: { KEY: secret }`, 4, 'Expected a list'],
  [`${COMMAND}---\n${GRPC}`, 6, '"one" is also an agent in gateway.yaml'],
  [`${COMMAND}command: [ls]`, 4, 'Duplicate key'],
  ['kind: Grpc\nname: one\naddress: https://127.0.0.1:1', 3, 'with no scheme'],
  ['kind: Grpc\nname: one\naddress: 127.0.0.1:70000', 3, 'a host and a port'],
  [`${GRPC}metadata: { a: { env: AGENT_TOKN } }`, 4, 'Did you mean "AGENT_TOKEN"?'],
  [`${GRPC}metadata: { a: { env: AGENT_TOKEN } }`, 4, 'must be one line'],
  [`${GRPC}metadata: { a: { env: MUSTER_AMQP_URL } }`, 4, 'never passed on'],
  [`${GRPC}metadata: { traceparent: mine }`, 4, 'is reserved'],
  [`${GRPC}tls: { ca: absent.pem }`, 4, "Can't read this file"],
  [`${GRPC}tls: { ca: gateway.yaml }`, 4, 'must be PEM files'],
  [`${GRPC}tls: { cert: gateway.yaml }`, 4, 'The key "key" is missing'],
  [`${HTTP}url: 127.0.0.1:1/secret`, 3, 'Expected an http:// or https:// URL'],
  [`${HTTP}url: http://me:secret@127.0.0.1:1`, 3, 'must not hold credentials'],
  [`${HTTP}url: "http://127.0.0.1:1/\${{ input.id }}"`, 3, 'A URL is fixed.'],
  [`${HTTP}url: http://127.0.0.1:1\nheaders: { Host: other }`, 4, 'is reserved'],
  ['kind: McpTool\nname: one', 1, 'One of the keys "url", "command" is missing.'],
  ['kind: McpTool\nname: one\nurl: http://127.0.0.1:1\ncommand: [cat]', 4, 'Only one of'],
  ['kind: A2a\nname: one\nurl: http://127.0.0.1:1\norigins: [other]', 4, 'Expected an http://'],
  [`${MODEL}apiKey: sk-secret`, 5, 'write { env: NAME }'],
  [`${MODEL}apiKey: { env: AGENT_TOKEN }`, 5, 'must be one line'],
  [`${MODEL}api: antropic`, 5, 'Did you mean "anthropic"?'],
  [`${MODEL}price: { input: 3 }`, 5, 'The key "output" is missing.'],
  [`${MODEL}output: { type: objet }`, 5, 'Invalid schema'],
  [`${MODEL}output: verdic`, 5, 'Did you mean "verdict"?'],
  [`${MODEL}mcp: { web: { command: [cat], tool: a } }`, 5, 'Did you mean "tools"?'],
])('names the line and the cause, once, in %j', async (text, line, cause) => {
  const message = await mistakesIn({ 'gateway.yaml': text });
  expect(message).toMatch(new RegExp(`^gateway.yaml, line ${line}, [^\n]+$`));
  expect(message).toContain(cause);
  expect(message).not.toContain('secret');
});
