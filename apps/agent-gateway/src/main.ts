import { runGateway } from './run-gateway.js';

const [path, ...rest] = process.argv.slice(2);
if (path === undefined || rest.length > 0) {
  process.stderr.write(
    'Give one argument: the folder of agent modules and gateway files, or one such file.\n',
  );
  process.exitCode = 2;
} else {
  await runGateway(path, process.env);
}
