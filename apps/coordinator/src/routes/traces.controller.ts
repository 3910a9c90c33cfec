import { Controller, Get, Param } from '@nestjs/common';
import type { EventView, Page } from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { EventsQuery, StreamQuery } from '../http/queries.js';

@Controller('v1/runs/:id')
export class TracesController {
  @Get('events')
  events(
    @Checked(EventsQuery) call: Call<EventsQuery>,
    @Param('id') id: string,
  ): Promise<Page<EventView>> | Promise<void> {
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
    return call.stream(call.query.after, (afterSeq, signal) => traces.followProgress(id, afterSeq, signal));
  }
}
