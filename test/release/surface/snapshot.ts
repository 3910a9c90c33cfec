import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inProject } from '../../../scripts/schemas/types.js';
import type { Declarations } from '../declarations.js';
import { breaksBetween } from './compare.js';
import { chart, filesOf, routes, wire } from './documents.js';
import type { Area, Surface } from './shape.js';
import { access, broker, cli, metrics, packageEntries, protocols, settings } from './tables.js';
import { protoBreaks } from './tools.js';
import { errors, events, exportsOf } from './types.js';

const PROTO = inProject('proto');

/** All but the Python package, which takes a Python to read. */
export async function readSurface(declarations: Declarations): Promise<Surface> {
  const surface: Surface = {
    routes: routes(),
    access: access(),
    protocols: protocols(),
    wire: wire(),
    broker: broker(),
    definitions: filesOf('definitions.json'),
    'gateway files': filesOf('gateway.json'),
    events: events(declarations),
    errors: errors(declarations),
    cli: await cli(),
    settings: settings(),
    metrics: metrics(),
    chart: chart(),
    package: packageEntries(),
    sdk: exportsOf(declarations),
  };
  // As a snapshot would have it, with nothing undefined.
  return JSON.parse(JSON.stringify(surface)) as Surface;
}

type Line = [area: string, part: keyof Area, name: string, value: never];

/** What has been promised. It has a line for each entry and shape, so that a change to it can be read. */
export class Snapshot {
  private readonly file: string;
  private readonly proto: string;

  constructor(folder = inProject('test/release/snapshot')) {
    this.file = join(folder, 'surface.jsonl');
    this.proto = join(folder, 'proto');
  }

  read(): Surface {
    const surface: Surface = {};
    for (const line of readFileSync(this.file, 'utf8').trimEnd().split('\n')) {
      const [area, part, name, value] = JSON.parse(line) as Line;
      ((surface[area] ??= { entries: {} })[part] ??= {})[name] = value;
    }
    return surface;
  }

  protoBreaks(): Promise<string[]> {
    return protoBreaks(this.proto, PROTO);
  }

  /** Answers the breaks. If there are any, it writes only if they are allowed. */
  async update(surface: Surface, { allowsBreaks = false } = {}): Promise<string[]> {
    const breaks = existsSync(this.file)
      ? [...breaksBetween(this.read(), surface), ...(await this.protoBreaks())]
      : [];
    if (breaks.length === 0 || allowsBreaks) this.write(surface);
    return breaks;
  }

  private write(surface: Surface): void {
    const lines = Object.entries(surface).flatMap(([area, parts]) =>
      (['entries', 'shapes'] as const).flatMap((part) =>
        Object.entries(parts[part] ?? {}).map((named) => `${JSON.stringify([area, part, ...named])}\n`),
      ),
    );
    rmSync(this.proto, { recursive: true, force: true });
    mkdirSync(this.proto, { recursive: true });
    cpSync(PROTO, this.proto, { recursive: true });
    writeFileSync(this.file, lines.sort().join(''));
  }
}
