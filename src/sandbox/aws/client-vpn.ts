import { randomBytes, X509Certificate } from 'node:crypto';
import { GetCertificateCommand } from '@aws-sdk/client-acm';
import type { Conditions } from '../settings.js';
import { AwsError, type Call } from './call.js';
import type { ClientsFor } from './clients.js';
import type { Handler } from './front.js';

// Client VPN, which Moto lacks. It keeps settings and states, and carries no traffic.

type Form = Record<string, string | undefined>;

interface Endpoint {
  id: string;
  form: Form;
  link?: { id: string; subnet: string; since: number };
  rules: Set<string>;
  routes: Set<string>;
  revocations?: string;
}

/** EC2's XML: a list is a run of `item`s. */
function xml(value: unknown): string {
  if (Array.isArray(value)) return value.map((item) => `<item>${xml(item)}</item>`).join('');
  if (typeof value !== 'object')
    return String(value as string)
      .replaceAll('&', '&amp;')
      .replaceAll('<', '&lt;');
  return Object.entries(value ?? {})
    .map(([name, item]) => (item === undefined ? '' : `<${name}>${xml(item)}</${name}>`))
    .join('');
}

const valuesOf = (form: Form, pattern: RegExp): string[] =>
  Object.keys(form)
    .filter((name) => pattern.test(name))
    .map((name) => form[name] ?? '');

function view({ id, form, link }: Endpoint): object {
  const values = valuesOf(form, /Tag\.\d+\.Value$/);
  return {
    clientVpnEndpointId: id,
    description: form.Description,
    status: { code: link ? 'available' : 'pending-associate' },
    dnsName: `*.${id}.clientvpn.sandbox.test`,
    clientCidrBlock: form.ClientCidrBlock,
    dnsServer: valuesOf(form, /^DnsServers\.\d/),
    splitTunnel: form.SplitTunnel ?? 'false',
    transportProtocol: form.TransportProtocol ?? 'udp',
    vpnPort: form.VpnPort ?? '443',
    serverCertificateArn: form.ServerCertificateArn,
    authenticationOptions: [
      {
        type: form['Authentication.1.Type'],
        mutualAuthentication: {
          clientRootCertificateChain: form['Authentication.1.MutualAuthentication.ClientRootCertificateChainArn'],
        },
      },
    ],
    connectionLogOptions: {
      Enabled: form['ConnectionLogOptions.Enabled'],
      CloudwatchLogGroup: form['ConnectionLogOptions.CloudwatchLogGroup'],
    },
    securityGroupIdSet: valuesOf(form, /^SecurityGroupId\.\d/),
    vpcId: form.VpcId,
    sessionTimeoutHours: form.SessionTimeoutHours,
    tagSet: valuesOf(form, /Tag\.\d+\.Key$/).map((key, i) => ({ key, value: values[i] })),
  };
}

export function clientVpn(clientsFor: () => ClientsFor, conditions: Conditions): Record<string, Handler> {
  const endpoints = new Map<string, Endpoint>();
  const endpointOf = (id = ''): Endpoint => {
    const endpoint = endpoints.get(id);
    if (!endpoint) throw new AwsError('InvalidClientVpnEndpointId.NotFound', `Endpoint ${id} does not exist`);
    return endpoint;
  };
  const chainOf = async ({ region }: Call, CertificateArn: string | undefined): Promise<string> => {
    const found = await clientsFor()(region)
      .acm.send(new GetCertificateCommand({ CertificateArn }))
      .catch(() => undefined);
    if (!found?.Certificate || !new X509Certificate(found.Certificate).subjectAltName)
      throw new AwsError(
        'InvalidParameterValue',
        `Certificate ${CertificateArn} does not exist, or has no domain name`,
      );
    return found.CertificateChain ?? '';
  };
  const isLinked = ({ link }: Endpoint): boolean => !!link && Date.now() - link.since >= conditions.settings.vpnMs;
  const active = { status: { code: 'active' } };

  const ofEndpoint: Record<string, (endpoint: Endpoint, form: Form, call: Call) => unknown> = {
    ModifyClientVpnEndpoint: (endpoint, form) => ({ return: !!Object.assign(endpoint.form, form) }),
    DeleteClientVpnEndpoint: ({ id, link }) => {
      if (link) throw new AwsError('IncorrectState', 'The endpoint still has an associated subnet');
      return { return: endpoints.delete(id) };
    },
    AuthorizeClientVpnIngress: ({ rules }, form) => rules.add(form.TargetNetworkCidr ?? '') && active,
    RevokeClientVpnIngress: ({ rules }, form) => ({ return: rules.delete(form.TargetNetworkCidr ?? '') }),
    DescribeClientVpnAuthorizationRules: ({ id, rules }, form) => ({
      authorizationRule: [...rules]
        .filter((range) => form['Filter.1.Name'] === undefined || valuesOf(form, /^Filter\.\d\.Value/).includes(range))
        .map((destinationCidr) => ({ clientVpnEndpointId: id, destinationCidr, accessAll: true, ...active })),
    }),
    AssociateClientVpnTargetNetwork: (endpoint, form) => {
      if (endpoint.link) throw new AwsError('InvalidClientVpnDuplicateAssociation', 'The zone is associated already');
      endpoint.link = {
        id: `cvpn-assoc-${randomBytes(8).toString('hex')}`,
        subnet: form.SubnetId ?? '',
        since: Date.now(),
      };
      return { associationId: endpoint.link.id };
    },
    DisassociateClientVpnTargetNetwork: (endpoint) => {
      endpoint.link = undefined;
      endpoint.routes.clear();
      return {};
    },
    DescribeClientVpnTargetNetworks: (endpoint) => ({
      clientVpnTargetNetworks: endpoint.link
        ? [
            {
              associationId: endpoint.link.id,
              clientVpnEndpointId: endpoint.id,
              targetNetworkId: endpoint.link.subnet,
              status: { code: isLinked(endpoint) ? 'associated' : 'associating' },
            },
          ]
        : [],
    }),
    CreateClientVpnRoute: (endpoint, form) => {
      if (!isLinked(endpoint))
        throw new AwsError('InvalidClientVpnActiveAssociationNotFound', 'Only an associated subnet can be a target');
      return endpoint.routes.add(form.DestinationCidrBlock ?? '') && active;
    },
    DeleteClientVpnRoute: ({ routes }, form) => ({ return: routes.delete(form.DestinationCidrBlock ?? '') }),
    DescribeClientVpnRoutes: ({ routes }) => ({
      routes: [...routes].map((destinationCidr) => ({ destinationCidr, ...active })),
    }),
    DescribeClientVpnConnections: () => ({ connections: [] }),
    ImportClientVpnClientCertificateRevocationList: (endpoint, form) => ({
      return: !!(endpoint.revocations = form.CertificateRevocationList),
    }),
    ExportClientVpnClientCertificateRevocationList: ({ revocations }) => ({ certificateRevocationList: revocations }),
    ExportClientVpnClientConfiguration: async ({ id, form }, _, call) => {
      const head = [
        'client',
        'dev tun',
        'proto udp',
        `remote ${id}.clientvpn.sandbox.test 443`,
        'remote-random-hostname',
        'resolv-retry infinite',
        'nobind',
        'remote-cert-tls server',
        'cipher AES-256-GCM',
        'verb 3',
      ];
      return {
        clientConfiguration: [
          ...head,
          '<ca>',
          (await chainOf(call, form.ServerCertificateArn)).trim(),
          '</ca>',
          '',
          'reneg-sec 0',
          '',
          'verify-x509-name vpn.slipway.internal name',
        ].join('\n'),
      };
    },
  };
  const operations: Record<string, (form: Form, call: Call) => unknown> = {
    CreateClientVpnEndpoint: async (form, call) => {
      await chainOf(call, form.ServerCertificateArn);
      const id = `cvpn-endpoint-0${randomBytes(8).toString('hex')}`;
      endpoints.set(id, { id, form, rules: new Set(), routes: new Set() });
      return { clientVpnEndpointId: id };
    },
    DescribeClientVpnEndpoints: ({ 'ClientVpnEndpointId.1': id }) => ({
      clientVpnEndpoint: (id ? [endpointOf(id)] : [...endpoints.values()]).map(view),
    }),
    ...Object.fromEntries(
      Object.entries(ofEndpoint).map(([name, act]) => [
        name,
        (form: Form, call: Call) => act(endpointOf(form.ClientVpnEndpointId), form, call),
      ]),
    ),
  };

  return Object.fromEntries(
    Object.entries(operations).map(([name, act]): [string, Handler] => [
      `ec2 ${name}`,
      async (call) => {
        const result = await act(Object.fromEntries(new URLSearchParams(call.body.toString())), call);
        return {
          status: 200,
          headers: { 'content-type': 'text/xml' },
          body: `<${name}Response>${xml(result)}</${name}Response>`,
        };
      },
    ]),
  );
}
