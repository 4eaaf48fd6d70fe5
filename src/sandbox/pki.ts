import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';

export interface Identity {
  cert: string;
  key: string;
}

export interface Authority {
  cert: string;
  issue: (hosts: string[]) => Promise<Identity>;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 24 * 60 * 60 * 1000;

const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
  webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

/** A CA whose key lives only in the sandbox's memory. */
export async function createAuthority(): Promise<Authority> {
  const keys = await newKeys();
  const common = {
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
  };
  const ca = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: 'CN=Slipway sandbox CA',
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  return {
    cert: `${ca.toString('pem')}\n`,
    issue: async (hosts) => {
      const own = await newKeys();
      const cert = await x509.X509CertificateGenerator.create({
        ...common,
        subject: 'CN=Slipway sandbox server',
        issuer: ca.subject,
        publicKey: own.publicKey,
        signingKey: keys.privateKey,
        extensions: [
          new x509.SubjectAlternativeNameExtension(
            hosts.map((value) => ({ type: /^[\d.]+$/.test(value) ? 'ip' : 'dns', value })),
          ),
          new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        ],
      });
      return {
        cert: cert.toString('pem'),
        key: KeyObject.from(own.privateKey).export({ type: 'sec1', format: 'pem' }).toString(),
      };
    },
  };
}
