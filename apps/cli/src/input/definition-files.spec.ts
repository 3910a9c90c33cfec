import { join } from 'node:path';
import { folderOf } from '../../../agent-gateway/src/folder.fixture.js';
import { readDefinitionFiles } from './definition-files.js';

it('never takes a gateway file for definitions, whether it is found or named', async () => {
  const document = '{ "kind": "Command" }';
  const folder = await folderOf({ 'flows.yaml': '', 'gateway.yaml': document, 'a/b.gateway.json': document });
  const [flows, gateway] = [join(folder, 'flows.yaml'), join(folder, 'gateway.yaml')];
  expect(await readDefinitionFiles([folder])).toEqual([{ file: flows, text: '' }]);
  expect(await readDefinitionFiles([flows, gateway])).toEqual([{ file: flows, text: '' }]);
  await expect(readDefinitionFiles([gateway])).rejects.toThrow('is never applied');
});
