import { Controller, Delete, Get, Inject, Param, Post } from '@nestjs/common';
import {
  type ActionDetails,
  type ActionFilter,
  type ActionView,
  ALL_NAMESPACES,
  type Identity,
  type NewToken,
  Optional,
  type Page,
  type PageQuery,
  reaches,
  rules,
  TokenRequestShape,
  type TokenView,
} from '#contracts';
import { Coordinator } from '#control';
import type { Caller } from '../access/caller.js';
import { type Call, Checked } from '../http/call.js';
import { SEQ } from '../http/checks.js';
import { ListQuery, PAGE_SIZE } from '../http/queries.js';
import { pageOf } from './page-of.js';

class ActionsQuery implements PageQuery, ActionFilter {
  @Optional(SEQ) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.KEY) action?: string;
  @Optional(rules.label(1024)) by?: string;
  @Optional(rules.label(1024)) target?: string;
  @Optional(rules.oneOf(['done', 'refused', 'denied', 'unknown'])) outcome?: ActionView['outcome'];
}

/** It leaves out the token's namespaces, as the record of one must not name another. */
const aboutToken = ({ id, roles, expiresAt }: TokenView): ActionDetails => ({
  id,
  roles: roles.join(' '),
  expiresAt,
});

@Controller('v1')
export class AccessController {
  constructor(@Inject(Coordinator) private readonly coordinator: Coordinator) {}

  @Get('whoami')
  whoami(@Checked() { caller }: Call): Identity {
    return caller.identity;
  }

  @Get('tokens')
  async tokens(@Checked(ListQuery) { caller, query }: Call<ListQuery>): Promise<Page<TokenView>> {
    return pageOf(await this.coordinator.access.tokens.list(caller.identity), query, ({ id }) => id);
  }

  @Post('tokens')
  async createToken(@Checked() call: Call): Promise<NewToken> {
    const { caller } = call;
    const { namespaces = [caller.namespace], ...request } = await call.body(TokenRequestShape);
    call.setHeader('cache-control', 'no-store');
    return this.recordedIn(namespaces, caller, { action: 'create-token', target: request.name }, () =>
      this.coordinator.access.tokens.create({ ...request, namespaces }, caller.identity),
    );
  }

  @Delete('tokens/:token')
  async revokeToken(@Checked() { caller }: Call, @Param('token') idOrName: string): Promise<TokenView> {
    const { tokens } = this.coordinator.access;
    const token = await tokens.get(idOrName, caller.identity);
    return this.recordedIn(token.namespaces, caller, { action: 'revoke-token', target: token.name }, () =>
      tokens.revoke(token, caller.identity).then(() => token),
    );
  }

  @Get('actions')
  async actions(@Checked(ActionsQuery) { namespace, query }: Call<ActionsQuery>): Promise<Page<ActionView>> {
    await this.coordinator.access.denials.flush();
    return namespace.actions.list(query);
  }

  @Get('fleet/actions')
  async fleetActions(@Checked(ActionsQuery) { query }: Call<ActionsQuery>): Promise<Page<ActionView>> {
    const { denials, actions } = this.coordinator.access;
    await denials.flush();
    return actions.list(query);
  }

  /** Besides the fleet's record, each namespace that a token names has its creation and its revocation. */
  private recordedIn<Token extends TokenView>(
    namespaces: string[],
    caller: Caller,
    action: { action: string; target: string },
    work: () => Promise<Token>,
  ): Promise<Token> {
    const named = [...new Set(namespaces)].filter(
      (name) => name !== ALL_NAMESPACES && reaches(caller.identity, name),
    );
    const recordedWork = named.reduce(
      (inner, name) => () =>
        caller.recorded(action, inner, { log: this.coordinator.in(name).actions, summarise: aboutToken }),
      work,
    );
    return recordedWork();
  }
}
