import * as fs from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import dockerignore from '@balena/dockerignore';
import { assignment, type Instruction, parseDockerfile, type Stage, unknown } from './dockerfile.fixture.js';
import { run } from './project.fixture.js';

/** A stage that has been performed. The folder `root` stands for its `/`. */
export interface Image {
  root: string;
  workdir: string;
  env: Record<string, string>;
  user: string;
  entrypoint: string[];
  cmd: string[];
  exposed: number[];
}

export const isRoot = process.getuid?.() === 0;

/** Moves each absolute path of a command or a value into the image's folder. */
export const inImage = ({ root }: Image, text: string): string =>
  text.replace(/(?<=^|[\s='"<>])\//g, () => `${root}/`);

/** This machine's Node and Debian's tools stand in for the base image's. */
export const pathIn = ({ root }: Image): string =>
  [join(root, 'usr/local/bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(':');

/** Performs a Dockerfile's steps, each stage in a folder of its own under `scratch`, and answers the last. */
export async function buildImage(context: string, scratch: string): Promise<Image> {
  const read = (name: string): string => fs.readFileSync(join(context, name), 'utf8');
  const ignored = dockerignore({ ignorecase: false }).add(read('.dockerignore'));
  const sources: Sources = { context, isIgnored: (path) => ignored.ignores(path), stages: new Map() };
  for (const [at, stage] of parseDockerfile(read('Dockerfile')).entries())
    sources.stages.set(stage.name ?? String(at), await performStage(stage, join(scratch, `${at}`), sources));
  return [...sources.stages.values()].at(-1)!;
}

interface Sources {
  context: string;
  isIgnored: (path: string) => boolean;
  stages: Map<string, Image>;
}

async function performStage({ base, instructions }: Stage, root: string, sources: Sources): Promise<Image> {
  if (!/^node:\d+-\w+-slim$/.test(base)) unknown({ keyword: 'FROM', text: base });
  for (const folder of ['usr/local/bin', 'tmp']) fs.mkdirSync(join(root, folder), { recursive: true });
  fs.chmodSync(join(root, 'tmp'), 0o1777);
  // Only root can give files away. For anyone else, the builder and the services are one user anyway.
  if (!isRoot) fs.writeFileSync(join(root, 'usr/local/bin/chown'), '#!/bin/sh\n', { mode: 0o755 });

  const image: Image = { root, workdir: '/', env: {}, user: '0:0', entrypoint: [], cmd: [], exposed: [] };
  for (const instruction of instructions) await perform(instruction, image, sources);
  return image;
}

async function perform(instruction: Instruction, image: Image, sources: Sources): Promise<void> {
  const { keyword, text } = instruction;
  const words = text.split(/\s+/);
  const execForm = (): string[] => (text.startsWith('[') ? JSON.parse(text) : unknown(instruction));
  switch (keyword) {
    case 'WORKDIR':
      image.workdir = posix.resolve(image.workdir, text);
      fs.mkdirSync(join(image.root, image.workdir), { recursive: true });
      break;
    case 'COPY':
      copy(instruction, image, sources);
      break;
    case 'RUN':
      await runStep(instruction, image);
      break;
    case 'ENV':
      Object.assign(image.env, Object.fromEntries(words.map((word) => assignment(word, instruction))));
      break;
    case 'USER':
      image.user = /^\d+:\d+$/.test(text) ? text : unknown(instruction);
      break;
    case 'EXPOSE':
      image.exposed.push(...words.map(Number));
      break;
    case 'ENTRYPOINT':
      image.entrypoint = execForm();
      break;
    case 'CMD':
      image.cmd = execForm();
      break;
    default:
      unknown(instruction);
  }
}

/** A step acts on this machine, so it may use only programs that keep to the paths that they are given. */
const CONFINED_STEP = /^(?:npm (?:ci|prune)|node|chmod|chown|ln|mkdir)(?: +[\w:./=+-]+)+$/;

async function runStep(instruction: Instruction, image: Image): Promise<void> {
  const isConfined = instruction.text.split('&&').every((step) => CONFINED_STEP.test(step.trim()));
  if (!isConfined || image.user !== '0:0') unknown(instruction);
  // npm keeps this user's registry and cache, and gets none of the variables of the npm that runs the specs.
  const forNpm = Object.entries(process.env).filter(([name]) =>
    /^(?:HOME|NODE_EXTRA_CA_CERTS|(?:https?|no)_proxy|npm_config_(?:cache|registry|userconfig))$/i.test(name),
  );
  const own = Object.entries(image.env).map(([name, value]) => [name, inImage(image, value)]);
  await run('/bin/sh', ['-c', inImage(image, instruction.text)], {
    cwd: join(image.root, image.workdir),
    env: { ...Object.fromEntries([...forNpm, ...own]), PATH: pathIn(image), npm_config_prefer_offline: '1' },
  });
}

function copy(instruction: Instruction, image: Image, sources: Sources): void {
  const [, from, rest] =
    /^(?:--from=(\S+) )?([\w./][\w./-]*(?: [\w./][\w./-]*)+)$/.exec(instruction.text) ?? [];
  const paths = rest?.split(' ') ?? unknown(instruction);
  const target = paths.pop()!;
  const stage = from === undefined ? undefined : (sources.stages.get(from) ?? unknown(instruction));
  const origin = stage?.root ?? sources.context;

  for (const path of paths) {
    const source = join(origin, path);
    const files = fs.existsSync(source) ? filesAt(source) : [];
    const given = stage ? files : files.filter((file) => !sources.isIgnored(relative(origin, file)));
    if (given.length === 0) throw new Error(`COPY found nothing at ${path}: it is missing, or ignored.`);
    for (const file of given) {
      const name = file === source && target.endsWith('/') ? posix.basename(path) : relative(source, file);
      place(file, join(image.root, posix.resolve(image.workdir, target), name), stage !== undefined);
    }
  }
}

/** Links are files here, and are not followed. */
const filesAt = (path: string): string[] =>
  fs.lstatSync(path).isDirectory()
    ? fs.readdirSync(path).flatMap((name) => filesAt(join(path, name)))
    : [path];

function place(file: string, target: string, isFromStage: boolean): void {
  fs.mkdirSync(dirname(target), { recursive: true });
  const stats = fs.lstatSync(file);
  if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file), target);
  else if (isFromStage) fs.linkSync(file, target);
  // COPY keeps a file's mode. This takes the worst case, a checkout that only its owner can read.
  else fs.writeFileSync(target, fs.readFileSync(file), { mode: stats.mode & 0o700 });
}
