import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  type Listed,
  type MailboxView,
  MailDraftShape,
  type MailMessage,
  type MailReceipt,
  MarkReadShape,
  Optional,
  type Page,
  type PageQuery,
  rules,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { SEQ } from '../http/checks.js';
import { ListQuery, PAGE_SIZE } from '../http/queries.js';
import { pageOf } from './page-of.js';

class MessagesQuery implements PageQuery {
  @Optional(SEQ) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.oneOf(['unread', 'all'])) state?: 'unread' | 'all';
}

@Controller('v1')
export class MailController {
  @Post('mail')
  async send(@Checked() call: Call): Promise<MailReceipt> {
    const { namespace, idempotencyKey, actor } = call;
    return namespace.mail.send(await call.body(MailDraftShape), { idempotencyKey, actor });
  }

  @Get('mailboxes')
  async boxes(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<MailboxView>> {
    return pageOf(await namespace.mail.boxes(), query, ({ address }) => address);
  }

  @Get('mailboxes/:address/messages')
  messages(
    @Checked(MessagesQuery) { namespace, query }: Call<MessagesQuery>,
    @Param('address') address: string,
  ): Promise<Page<Listed<MailMessage>>> {
    return namespace.mail.messages(address, query);
  }

  @Post('mailboxes/:address/read')
  @HttpCode(200)
  async markRead(@Checked() call: Call, @Param('address') address: string): Promise<MailboxView> {
    const { through } = await call.body(MarkReadShape);
    return call.namespace.mail.markRead(address, through, call.actor);
  }
}
