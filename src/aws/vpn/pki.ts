import { createPrivateKey, KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { type ExtendedKeyUsage, type Extension, x509 } from '../../support/x509.js';

// The VPN's own CA. Client VPN takes only RSA keys.

export interface Identity {
  cert: string;
  key: string;
}

export interface Issued extends Identity {
  serial: string;
  expires: string;
}

const RSA = {
  name: 'RSASSA-PKCS1-v1_5',
  hash: 'SHA-256',
  modulusLength: 2048,
  publicExponent: new Uint8Array([1, 0, 1]),
};
const DAY_MS = 24 * 60 * 60 * 1000;

const signingKeyOf = ({ key }: Identity): Promise<webcrypto.CryptoKey> =>
  webcrypto.subtle.importKey('pkcs8', createPrivateKey(key).export({ type: 'pkcs8', format: 'der' }), RSA, false, [
    'sign',
  ]);

async function certify(name: string, days: number, extensions: Extension[], ca?: Identity): Promise<Issued> {
  const keys = await webcrypto.subtle.generateKey(RSA, true, ['sign', 'verify']);
  const subject = new x509.Name([{ CN: [name] }]);
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: `01${randomBytes(15).toString('hex')}`,
    subject,
    issuer: ca ? new x509.X509Certificate(ca.cert).subjectName : subject,
    // Clocks differ.
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + days * DAY_MS),
    signingAlgorithm: RSA,
    publicKey: keys.publicKey,
    signingKey: ca ? await signingKeyOf(ca) : keys.privateKey,
    extensions: [...extensions, await x509.SubjectKeyIdentifierExtension.create(keys.publicKey)],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return {
    cert: `${certificate.toString('pem')}\n`,
    key,
    serial: certificate.serialNumber,
    expires: certificate.notAfter.toISOString(),
  };
}

export function createAuthority(cluster: string): Promise<Issued> {
  const { keyCertSign, cRLSign } = x509.KeyUsageFlags;
  return certify(`${cluster} VPN CA`, 3650, [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(keyCertSign | cRLSign, true),
  ]);
}

function leaf(usage: ExtendedKeyUsage): Extension[] {
  const { digitalSignature, keyEncipherment } = x509.KeyUsageFlags;
  return [
    new x509.BasicConstraintsExtension(false),
    new x509.KeyUsagesExtension(digitalSignature | keyEncipherment, true),
    new x509.ExtendedKeyUsageExtension([usage]),
  ];
}

/** ACM and Client VPN demand a DNS name, although nothing resolves it. */
export function issueServer(ca: Identity): Promise<Issued> {
  const name = 'vpn.slipway.internal';
  return certify(
    name,
    825,
    [
      ...leaf(x509.ExtendedKeyUsage.serverAuth),
      new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: name }]),
    ],
    ca,
  );
}

export function issueClient(ca: Identity, user: string): Promise<Issued> {
  return certify(user, 365, leaf(x509.ExtendedKeyUsage.clientAuth), ca);
}

/** It lasts as long as the CA, since Client VPN refuses everybody once its list has expired. */
export async function revocationList(ca: Identity, serials: string[]): Promise<string> {
  const { subjectName, notAfter } = new x509.X509Certificate(ca.cert);
  const thisUpdate = new Date(Date.now() - DAY_MS);
  const entries = serials.map((serialNumber) => ({ serialNumber, revocationDate: thisUpdate }));
  const list = await x509.X509CrlGenerator.create({
    issuer: subjectName,
    thisUpdate,
    nextUpdate: notAfter,
    entries,
    signingAlgorithm: RSA,
    signingKey: await signingKeyOf(ca),
  });
  return `${x509.PemConverter.encode(list.rawData, 'X509 CRL')}\n`;
}

export function revokedSerials(pem: string): string[] {
  return new x509.X509Crl(x509.PemConverter.decodeFirst(pem)).entries.map((entry) => entry.serialNumber);
}
