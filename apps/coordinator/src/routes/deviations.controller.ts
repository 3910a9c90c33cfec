import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  AssignmentShape,
  csvLinesOf,
  DEVIATION_KINDS,
  DEVIATION_STATES,
  type DeviationFilter,
  type DeviationGroup,
  type DeviationView,
  Optional,
  type Page,
  type PageQuery,
  ResolutionShape,
  type Rule,
  rules,
} from '#contracts';
import { groupDeviations } from '#engine';
import { type Call, Checked } from '../http/call.js';
import { PAGE_SIZE } from '../http/queries.js';
import { pageOf } from './page-of.js';

const MOMENT: Rule = {
  expected: `${rules.TIMESTAMP.expected}, or ${rules.DURATION.expected}`,
  accepts: (value) => rules.TIMESTAMP.accepts(value) || rules.DURATION.accepts(value),
};

const FILTERS: Record<keyof DeviationFilter, Rule> = {
  state: rules.oneOf(DEVIATION_STATES),
  kind: rules.oneOf(DEVIATION_KINDS),
  agent: rules.PLAIN_NAME,
  run: rules.KEY,
  owner: rules.KEY,
  source: rules.KEY,
  text: rules.KEY,
  since: MOMENT,
};

/** Gives a shape the filters as fields, since it inherits none. */
function Filtered({ prototype }: { prototype: object }): void {
  for (const [name, rule] of Object.entries(FILTERS)) Optional(rule)(prototype, name);
}

@Filtered
class DeviationsQuery implements PageQuery {
  @Optional(rules.KEY) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.oneOf(['true', 'false'])) group?: 'true' | 'false';
}

@Filtered
class ExportQuery {
  @Optional(rules.oneOf(['json', 'csv'])) format?: 'json' | 'csv';
}

@Controller('v1/deviations')
export class DeviationsController {
  @Get()
  async list(
    @Checked(DeviationsQuery) { namespace, query }: Call<DeviationsQuery & DeviationFilter>,
  ): Promise<Page<DeviationView | DeviationGroup>> {
    const found = await namespace.deviations.search(query);
    if (query.group === 'true') return pageOf(groupDeviations(found), query, ({ id }) => id);
    // A page's last deviation may have been resolved by the time that the next is asked for.
    const wanted = new Set(found.map(({ id }) => id));
    const all = query.after === undefined ? found : await namespace.deviations.search();
    return pageOf(
      all,
      query,
      ({ id }) => id,
      ({ id }) => wanted.has(id),
    );
  }

  @Get('export')
  async export(
    @Checked(ExportQuery) call: Call<ExportQuery & DeviationFilter>,
  ): Promise<DeviationView[] | string> {
    const found = await call.namespace.deviations.search(call.query);
    return call.query.format === 'csv' ? call.csv(csvLinesOf(found)) : found;
  }

  @Get(':id')
  get(@Checked() { namespace }: Call, @Param('id') id: string): Promise<DeviationView> {
    return namespace.deviations.get(id);
  }

  @Post(':id/resolve')
  @HttpCode(200)
  async resolve(@Checked() call: Call, @Param('id') id: string): Promise<DeviationView> {
    const { correction } = await call.body(ResolutionShape);
    return call.namespace.deviations.resolve(id, correction, call.actor);
  }

  @Post(':id/assign')
  @HttpCode(200)
  async assign(@Checked() call: Call, @Param('id') id: string): Promise<DeviationView> {
    const { owner } = await call.body(AssignmentShape);
    return call.namespace.deviations.assign(id, owner, call.actor);
  }
}
