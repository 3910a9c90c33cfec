import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  Optional,
  type Page,
  type PageQuery,
  ReviewDecisionShape,
  type ReviewView,
  rules,
  type RunView,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { CURSOR, PAGE_SIZE } from '../http/queries.js';
import { pageOf } from './page-of.js';

class ReviewsQuery implements PageQuery {
  @Optional(CURSOR) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.KEY) run?: string;
  @Optional(rules.label(260)) assignee?: string;
}

@Controller('v1/reviews')
export class ReviewsController {
  @Get()
  async list(@Checked(ReviewsQuery) { namespace, query }: Call<ReviewsQuery>): Promise<Page<ReviewView>> {
    const page = await namespace.reviews.list(query);
    // One run's reviews come whole.
    return query.run === undefined ? page : pageOf(page.items, query, ({ id }) => id);
  }

  @Get(':id')
  get(@Checked() { namespace }: Call, @Param('id') id: string): Promise<ReviewView> {
    return namespace.reviews.get(id);
  }

  @Post(':id/decision')
  @HttpCode(200)
  async decide(@Checked() call: Call, @Param('id') id: string): Promise<RunView> {
    const { principal } = call.caller;
    return call.namespace.reviews.decide(id, await call.body(ReviewDecisionShape), principal.name, principal);
  }
}
