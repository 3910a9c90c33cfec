export interface Instruction {
  keyword: string;
  text: string;
}

export interface Stage {
  base: string;
  name: string | undefined;
  instructions: Instruction[];
}

/** Reads the stages, with the defaults of the ARGs before them filled into each FROM. */
export function parseDockerfile(source: string): Stage[] {
  const lines = source
    .replace(/^\s*#.*\n/gm, '')
    .replaceAll('\\\n', ' ')
    .split('\n');
  const args = new Map<string, string>();
  const stages: Stage[] = [];
  for (const line of lines.filter((one) => one.trim() !== '')) {
    const [, keyword = '', text = ''] = /^\s*(\S+)\s*(.*?)\s*$/.exec(line) ?? [];
    const stage = stages.at(-1);
    if (keyword === 'FROM') {
      const filled = text.replace(/\$\{(\w+)\}/g, (whole, name: string) => args.get(name) ?? whole);
      const [, base, name] = /^([\w:./-]+)(?: AS ([\w-]+))?$/.exec(filled) ?? [];
      stages.push({ base: base ?? unknown({ keyword, text }), name, instructions: [] });
    } else if (stage) stage.instructions.push({ keyword, text });
    else if (keyword === 'ARG') args.set(...assignment(text, { keyword, text }));
    else unknown({ keyword, text });
  }
  return stages;
}

/** Reads `NAME=value`, where the value has nothing to unquote or to expand. */
export function assignment(word: string, within: Instruction): [name: string, value: string] {
  const [, name, value] = /^(\w+)=([\w:./-]+)$/.exec(word) ?? [];
  return name && value ? [name, value] : unknown(within);
}

/** What is passed over would go unchecked, so it fails instead. */
export function unknown({ keyword, text }: Instruction): never {
  throw new Error(`The specs can't perform "${keyword} ${text}". Teach it to image.fixture.ts.`);
}
