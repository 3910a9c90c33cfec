import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  type Listed,
  MarkReadShape,
  Optional,
  type Page,
  type PageQuery,
  type RejectedMessage,
  rules,
  type SubscriptionView,
  TopicDraftShape,
  type TopicMessage,
  type TopicReceipt,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { SEQ } from '../http/checks.js';
import { ListQuery, PAGE_SIZE } from '../http/queries.js';
import { pageOf } from './page-of.js';

class TopicsQuery implements PageQuery {
  @Optional(SEQ) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.KEY) topic?: string;
}

@Controller('v1')
export class TopicsController {
  @Post('topics')
  async publish(@Checked() call: Call): Promise<TopicReceipt> {
    const { namespace, idempotencyKey, actor } = call;
    return namespace.topics.publish(await call.body(TopicDraftShape), { idempotencyKey, actor });
  }

  @Get('topics')
  messages(
    @Checked(TopicsQuery) { namespace, query }: Call<TopicsQuery>,
  ): Promise<Page<Listed<TopicMessage>>> {
    return namespace.topics.messages(query);
  }

  @Get('subscriptions')
  async subscriptions(
    @Checked(ListQuery) { namespace, query }: Call<ListQuery>,
  ): Promise<Page<SubscriptionView>> {
    return pageOf(await namespace.topics.subscriptions(), query, ({ name }) => name);
  }

  @Get('subscriptions/:name/messages')
  unread(
    @Checked(ListQuery) { namespace, query }: Call<ListQuery>,
    @Param('name') name: string,
  ): Promise<Page<Listed<TopicMessage>>> {
    return namespace.topics.unread(name, query);
  }

  @Post('subscriptions/:name/read')
  @HttpCode(200)
  async markRead(@Checked() call: Call, @Param('name') name: string): Promise<SubscriptionView> {
    const { through } = await call.body(MarkReadShape);
    return call.namespace.topics.markRead(name, through, call.actor);
  }

  @Get('subscriptions/:name/rejected')
  rejected(
    @Checked(ListQuery) { namespace, query }: Call<ListQuery>,
    @Param('name') name: string,
  ): Promise<Page<RejectedMessage>> {
    return namespace.topics.rejected(name, query);
  }
}
