import { randomBytes } from 'node:crypto';
import { ACCOUNT } from '../descriptor.js';
import { AwsError, jsonAnswer } from './call.js';
import type { Handler } from './front.js';

type Item = Record<string, unknown>;
type Request = Record<string, string> & { Filters?: { Name: string; Values: unknown[] }[] };

/** Route 53 Resolver's query logging, which Moto can make but not remove. */
export function queryLogs(): Record<string, Handler> {
  const [configs, associations] = [new Map<string, Item>(), new Map<string, Item>()];
  const find = (items: Map<string, Item>, test: (item: Item) => boolean): Item => {
    const item = [...items.values()].find(test);
    if (!item) throw new AwsError('ResourceNotFoundException', 'It does not exist');
    return item;
  };
  const add = (items: Map<string, Item>, prefix: string, make: (Id: string) => Item): Item => {
    const Id = `${prefix}-${randomBytes(8).toString('hex')}`;
    return items.set(Id, { Id, ...make(Id) }).get(Id) as Item;
  };
  const take = (items: Map<string, Item>, item: Item): Item => (items.delete(item.Id as string) ? item : {});
  const matching = (items: Map<string, Item>, { Filters = [] }: Request): Item[] =>
    [...items.values()].filter((item) => Filters.every(({ Name, Values }) => Values.includes(item[Name])));

  const operations: Record<string, (request: Request, region: string) => unknown> = {
    CreateResolverQueryLogConfig: (request, region) => {
      const arn = `arn:${region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws'}:route53resolver:${region}:${ACCOUNT}:resolver-query-log-config`;
      return {
        ResolverQueryLogConfig: add(configs, 'rqlc', (id) => ({
          ...request,
          Arn: `${arn}/${id}`,
          OwnerId: ACCOUNT,
          Status: 'CREATED',
          ShareStatus: 'NOT_SHARED',
        })),
      };
    },
    GetResolverQueryLogConfig: (request) => ({
      ResolverQueryLogConfig: find(configs, ({ Id }) => Id === request.ResolverQueryLogConfigId),
    }),
    DeleteResolverQueryLogConfig: (request) => ({
      ResolverQueryLogConfig: take(
        configs,
        find(configs, ({ Id }) => Id === request.ResolverQueryLogConfigId),
      ),
    }),
    ListResolverQueryLogConfigs: (request) => ({ ResolverQueryLogConfigs: matching(configs, request) }),
    ListTagsForResource: (request) => ({ Tags: find(configs, ({ Arn }) => Arn === request.ResourceArn).Tags }),
    AssociateResolverQueryLogConfig: (request) => ({
      ResolverQueryLogConfigAssociation: add(associations, 'rqlca', () => ({ ...request, Status: 'ACTIVE' })),
    }),
    GetResolverQueryLogConfigAssociation: (request) => ({
      ResolverQueryLogConfigAssociation: find(
        associations,
        ({ Id }) => Id === request.ResolverQueryLogConfigAssociationId,
      ),
    }),
    DisassociateResolverQueryLogConfig: (request) => ({
      ResolverQueryLogConfigAssociation: take(
        associations,
        find(associations, (item) => item.ResolverQueryLogConfigId === request.ResolverQueryLogConfigId),
      ),
    }),
    ListResolverQueryLogConfigAssociations: (request) => ({
      ResolverQueryLogConfigAssociations: matching(associations, request),
    }),
  };
  return Object.fromEntries(
    Object.entries(operations).map(([name, act]): [string, Handler] => [
      `route53resolver ${name}`,
      async ({ body, region }) => jsonAnswer(act(JSON.parse(body.toString()) as Request, region)),
    ]),
  );
}
