import type { Handler } from './front.js';

const rewriting =
  (rewrite: (xml: string) => string): Handler =>
  async (_, moto) => {
    const answer = await moto();
    return { ...answer, body: rewrite(answer.body.toString()) };
  };

/** Where Moto's answer differs from AWS's in a way that would show as drift. */
export const corrections: Record<string, Handler> = {
  // Moto gives a public address to an instance that asked for none. No part of ours asks for one.
  'ec2 DescribeInstances': rewriting((xml) => xml.replace(/<association>.*?<\/association>|<ipAddress>[^<]*<\/ipAddress>/gs, '')),
};
