import { execFile } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { LOOPBACK } from './ports.js';
import type { RabbitProgram } from './programs.js';

/** All that it takes to manage a running RabbitMQ. Plain JSON with no secret, so another process can use it. */
export interface RabbitNode {
  name: string;
  program: RabbitProgram;
  dataDir: string;
  epmdPort: number;
  distributionPort: number;
}

export const RABBIT_USER = 'muster';

/** For the server and for every Erlang VM that it or its tools start. Idle schedulers sleep, and don't spin. */
const VM_FLAGS = [
  '-start_epmd false',
  '-kernel inet_dist_use_interface {127,0,0,1}',
  '+sbwt none +sbwtdcpu none +sbwtdio none',
  '+fnu',
].join(' ');
const TOOL_LIMIT_MS = 120_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const VHOST = /^[\w.-]{1,200}$/;

/** Nothing of the caller's environment or of a system-wide RabbitMQ reaches the node. */
export function nodeEnvironment(node: RabbitNode): NodeJS.ProcessEnv {
  const inData = (name: string): string => join(node.dataDir, name);
  return {
    PATH: [node.program.erlangBin, process.env.PATH, '/usr/bin', '/bin'].filter(Boolean).join(delimiter),
    HOME: node.dataDir,
    LANG: 'C.UTF-8',
    ERL_AFLAGS: VM_FLAGS,
    ERL_LIBS: join(node.program.home, 'plugins'),
    ERL_EPMD_PORT: String(node.epmdPort),
    ERL_CRASH_DUMP_SECONDS: '0',
    RABBITMQ_HOME: node.program.home,
    RABBITMQ_NODENAME: node.name,
    RABBITMQ_DIST_PORT: String(node.distributionPort),
    RABBITMQ_CONFIG_FILE: inData('rabbitmq.conf'),
    RABBITMQ_CONFIG_FILES: inData('conf.d'),
    RABBITMQ_ADVANCED_CONFIG_FILE: inData('advanced.config'),
    RABBITMQ_CONF_ENV_FILE: inData('rabbitmq-env.conf'),
    RABBITMQ_ENABLED_PLUGINS_FILE: inData('enabled_plugins'),
    // RabbitMQ 3.10 uses this path in shell commands and file patterns, unquoted. Where it can, it gets a plain one.
    RABBITMQ_MNESIA_BASE: process.platform === 'linux' ? '/proc/self/cwd/data' : inData('data'),
    RABBITMQ_LOG_BASE: node.dataDir,
    RABBITMQ_LOGS: '-',
  };
}

/** Runs `rabbitmqctl` against the node, and answers what it printed. */
export const rabbitmqctl = (node: RabbitNode, ...args: string[]): Promise<string> =>
  rabbitmqctlReading('', node, args);

export const rabbitmqctlReading = (input: string, node: RabbitNode, args: string[]): Promise<string> =>
  runTool(node, 'escript', [join(node.program.home, 'escript', 'rabbitmqctl'), ...args], input);

/** Adds a vhost on which the node's user has every right. Unlike `rabbitmqctl`, this boots no Erlang VM. */
export async function addVhost(node: RabbitNode, name: string): Promise<void> {
  if (!VHOST.test(name)) throw new Error('A vhost is named with letters, digits, ".", "_" and "-".');
  const [vhost, user, all] = [name, RABBIT_USER, '.*'].map((text) => `<<"${text}">>`) as [
    string,
    string,
    string,
  ];
  const answer = await runTool(
    node,
    'erl_call',
    ['-address', `${LOOPBACK}:${node.distributionPort}`, '-R', '-e'],
    `ok = rabbit_vhost:add(${vhost}, ${user}),
     rabbit_auth_backend_internal:set_permissions(${user}, ${vhost}, ${all}, ${all}, ${all}, ${user}).\n`,
  );
  if (answer.trim() !== '{ok, ok}') throw new Error(`RabbitMQ did not add the vhost ${name}: ${answer}`);
}

function runTool(node: RabbitNode, tool: string, args: string[], input = ''): Promise<string> {
  const env = nodeEnvironment(node);
  const options = { env, cwd: node.dataDir, timeout: TOOL_LIMIT_MS, maxBuffer: MAX_OUTPUT_BYTES };
  return new Promise((resolve, reject) => {
    const child = execFile(join(node.program.erlangBin, tool), args, options, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else
        reject(new Error(`A command to ${node.name} failed (${error.code ?? 'killed'}): ${stderr}${stdout}`));
    });
    // A tool that ends without reading its input reports that itself.
    child.stdin?.on('error', () => undefined).end(input);
  });
}
