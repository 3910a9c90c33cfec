import { Controller, Get, Param, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { type BlobRef, Refusal } from '#contracts';
import type { Blobs } from '#control';
import { parseAttemptId } from '#engine';
import { bearerIn } from '../http/bearer-guard.js';
import { receiveBlob, sendBlob } from '../http/blob-transfers.js';
import { type Call, Checked } from '../http/call.js';
import type { Edge } from '../http/edge.js';

@Controller('v1')
export class BlobsController {
  @Post('blobs')
  write(
    @Checked() { namespace }: Call,
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<BlobRef> {
    return receiveBlob(namespace.blobs, request, reply);
  }

  @Get('blobs/:blob')
  read(
    @Checked() { namespace }: Call,
    @Param('blob') id: string,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return sendBlob(namespace.blobs, id, request, reply);
  }

  @Post('attempts/:attempt/blobs')
  async writeForAttempt(
    @Param('attempt') attempt: string,
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<BlobRef> {
    const { blobs, run } = await admit(attempt, request);
    return receiveBlob(blobs, request, reply, run);
  }

  @Get('attempts/:attempt/blobs/:blob')
  async readForAttempt(
    @Param('attempt') attempt: string,
    @Param('blob') id: string,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return sendBlob((await admit(attempt, request)).blobs, id, request, reply);
  }
}

/** An agent has no API token. It shows the ticket that the call `blobs.address` gave its attempt. */
async function admit(attempt: string, request: FastifyRequest): Promise<{ blobs: Blobs; run: string }> {
  const { coordinator } = request.getDecorator<Edge>('edge').options;
  const address = parseAttemptId(attempt);
  const ticket = bearerIn(request.headers.authorization);
  if (address && ticket) {
    const { blobs } = coordinator.in(address.namespace);
    if (await blobs.admits(address, ticket)) return { blobs, run: address.run };
  }
  throw new Refusal('unauthorized', "The token is not this attempt's, or the attempt is over.");
}
