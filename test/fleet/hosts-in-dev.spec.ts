import { stopAll, User } from '../cli/cli.fixture.js';

afterAll(stopAll);

it('registers and serves the agents of a gateway file in muster dev', async () => {
  const user = await User.create();
  await user.write('agents/gateway.yaml', 'kind: Command\nname: copy\ndescription: Echoes.\ncommand: [cat]');
  await user.write('agents/flows.yaml', 'kind: Workflow\nname: once\nsteps: { first: { agent: copy } }');
  const { client } = await user.dev(['agents', '--memory']);
  expect((await client.definitions()).items).toMatchObject([
    { kind: 'Agent', name: 'copy' },
    { kind: 'Workflow' },
  ]);
  const run = await user.json(['run', 'once', '--input', '[1]', '--wait']);
  expect(run.output).toEqual({ first: [1] });
});
