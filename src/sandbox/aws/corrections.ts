import {
  DeleteNetworkInterfaceCommand,
  DescribeImagesCommand,
  DescribeInstancesCommand,
  DescribeNatGatewaysCommand,
} from '@aws-sdk/client-ec2';
import { type Call, jsonAnswer } from './call.js';
import type { ClientsFor } from './clients.js';
import type { Handler } from './front.js';

const rewriting =
  (rewrite: (xml: string) => string): Handler =>
  async (_, moto) => {
    const answer = await moto();
    return { ...answer, body: rewrite(answer.body.toString()) };
  };

const formOf = ({ body }: Call): URLSearchParams => new URLSearchParams(body.toString());

/** Where Moto behaves differently from AWS, in a way that would show as drift or as a leftover. */
export function corrections(clientsFor: () => ClientsFor): Record<string, Handler> {
  const withInterfacesGone =
    (find: (call: Call) => Promise<{ NetworkInterfaceId?: string }[] | undefined>): Handler =>
    async (call, moto) => {
      const interfaces = await find(call).catch(() => []);
      const answer = await moto();
      for (const { NetworkInterfaceId } of answer.status === 200 ? (interfaces ?? []) : []) {
        await clientsFor()(call.region)
          .ec2.send(new DeleteNetworkInterfaceCommand({ NetworkInterfaceId }))
          .catch(() => {});
      }
      return answer;
    };

  return {
    // Moto gives an instance without a public address an empty one, and lists its groups only on its interface.
    'ec2 DescribeInstances': rewriting((xml) =>
      xml
        .replaceAll('<association/>', '')
        .replace(/(<networkInterfaceSet>.*?(<groupSet>.*?<\/groupSet>).*?<\/rootDeviceType>)<groupSet\/>/gs, '$1$2'),
    ),
    // Without these the provider reads neither subnet nor address, and would replace a gateway that it has imported.
    'ec2 DescribeNatGateways': rewriting((xml) =>
      xml
        .replaceAll('<natGatewayId>', '<availabilityMode>zonal</availabilityMode>$&')
        .replaceAll('<networkInterfaceId>', '<isPrimary>true</isPrimary>$&'),
    ),
    // Moto spells this role in another case, and unlike IAM it minds.
    'iam GetRole': (call, moto) =>
      moto({ body: Buffer.from(call.body.toString().replace('ForElasticLoadBalancing', 'Forelasticloadbalancing')) }),
    // Moto has neither offerings nor Amazon's image parameters for GovCloud.
    'ec2 DescribeInstanceTypeOfferings': async ({ region }, moto) => {
      if (!region.startsWith('us-gov-')) return moto();
      const answer = await moto({ region: 'us-east-2' });
      return { ...answer, body: answer.body.toString().replaceAll('us-east-2', region) };
    },
    'ssm GetParameter': async ({ region, body }, moto) => {
      const answer = await moto();
      const { Name } = JSON.parse(body.toString()) as { Name: string };
      if (answer.status === 200 || !Name.startsWith('/aws/service/ami-amazon-linux-latest/')) return answer;
      const { Images = [] } = await clientsFor()(region).ec2.send(new DescribeImagesCommand({ Owners: ['amazon'] }));
      return jsonAnswer({
        Parameter: { Name, Type: 'String', Value: Images.find((image) => !image.Platform)?.ImageId },
      });
    },
    'ec2 DeleteNatGateway': withInterfacesGone(async (call) => {
      const command = new DescribeNatGatewaysCommand({ NatGatewayIds: [formOf(call).get('NatGatewayId') ?? ''] });
      return (await clientsFor()(call.region).ec2.send(command)).NatGateways?.[0]?.NatGatewayAddresses;
    }),
    'ec2 TerminateInstances': withInterfacesGone(async (call) => {
      const command = new DescribeInstancesCommand({ InstanceIds: [formOf(call).get('InstanceId.1') ?? ''] });
      return (await clientsFor()(call.region).ec2.send(command)).Reservations?.[0]?.Instances?.[0]?.NetworkInterfaces;
    }),
  };
}
