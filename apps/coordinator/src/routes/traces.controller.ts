import { Controller, Get, Inject, Param, Post } from '@nestjs/common';
import {
  Optional,
  type Page,
  type PageQuery,
  parseDuration,
  rules,
  type StreamToken,
  type TracedEvent,
} from '#contracts';
import { Coordinator } from '#control';
import { type Call, Checked } from '../http/call.js';
import { SEQ } from '../http/checks.js';
import { PAGE_SIZE } from '../http/queries.js';

class StreamTokenShape {
  @Optional(rules.POSITIVE_DURATION) ttl?: string;
}

class StreamQuery {
  @Optional(rules.KEY) token?: string;
  @Optional(SEQ) after?: string;
}

class EventsQuery implements PageQuery {
  @Optional(SEQ) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.oneOf(['true', 'false'])) heldOut?: 'true' | 'false';
}

@Controller('v1/runs/:id')
export class TracesController {
  constructor(@Inject(Coordinator) private readonly coordinator: Coordinator) {}

  @Get('events')
  events(
    @Checked(EventsQuery) call: Call<EventsQuery>,
    @Param('id') id: string,
  ): Promise<Page<TracedEvent>> | Promise<void> {
    const { traces } = call.namespace;
    const reading = { heldOut: call.query.heldOut === 'true' };
    return call.wantsEventStream
      ? call.stream(call.query.after, (afterSeq, signal) =>
          traces.followEvents(id, afterSeq, signal, reading),
        )
      : traces.events(id, call.query, reading);
  }

  @Get('stream')
  progress(@Checked(StreamQuery) call: Call<StreamQuery>, @Param('id') id: string): Promise<void> {
    const { traces } = call.namespace;
    return call.stream(call.query.after, (afterSeq, signal) =>
      call.query.token === undefined
        ? traces.followProgress(id, afterSeq, signal)
        : traces.followWithMarkers(id, afterSeq, signal),
    );
  }

  @Post('stream-token')
  async streamToken(@Checked() call: Call, @Param('id') id: string): Promise<StreamToken> {
    const { ttl } = await call.body(StreamTokenShape);
    const { namespace, identity } = call.caller;
    call.setHeader('cache-control', 'no-store');
    return this.coordinator.access.streamTokens.issue(namespace, id, identity, parseDuration(ttl));
  }
}
