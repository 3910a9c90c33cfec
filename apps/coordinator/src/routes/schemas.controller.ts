import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { Controller, Get, Header, Param } from '@nestjs/common';
import { didYouMean, quoted, Refusal } from '#contracts';

const NAMES = ['openapi.json', 'asyncapi.json', 'definitions.json', 'gateway.json'];

@Controller('v1/schemas')
export class SchemasController {
  private readonly texts = new Map<string, string>();

  /** `openapi.json`, `asyncapi.json`, or a JSON Schema for editors: `definitions.json` or `gateway.json`. */
  @Get(':name')
  @Header('content-type', 'application/json; charset=utf-8')
  async get(@Param('name') name: string): Promise<unknown> {
    if (!NAMES.includes(name)) {
      const hint = didYouMean(name, NAMES) || ` There are ${NAMES.join(', ')}.`;
      throw new Refusal('not-found', `There is no schema ${quoted(name)}.${hint}`);
    }
    const file = createRequire(import.meta.url).resolve(`muster-bus/schemas/${name}`);
    const text = this.texts.get(name) ?? (await readFile(file, 'utf8'));
    this.texts.set(name, text);
    return text;
  }
}
