import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';

/** One request to AWS, taken apart. */
export interface Call {
  accessKey: string;
  region: string;
  service: string;
  /** The operation. For S3 it is the method and the subresource, as in `PUT ?policy` or `PUT bucket`, or else the method and path. */
  action: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer | string;
}

/** A refusal in AWS's terms. */
export class AwsError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function readCall({ headers, method, url = '' }: IncomingMessage, body: Buffer): Call {
  const [, accessKey = '', region = '', service = ''] =
    /Credential=(\w+)\/\d+\/([\w-]+)\/([\w-]+)/.exec(headers.authorization ?? '') ?? [];
  const target = headers['x-amz-target']?.toString().split('.').at(-1);
  const form = headers['content-type']?.includes('x-www-form-urlencoded')
    ? new URLSearchParams(body.toString()).get('Action')
    : undefined;
  const subresource = /^\/[^/?]+\/?$/.test(url) ? 'bucket' : /^\/[^/?]+\/?(\?\w+)=?$/.exec(url)?.[1];
  return {
    accessKey,
    region,
    service,
    action: target ?? form ?? `${method} ${subresource ?? url}`,
    path: url,
    headers,
    body,
  };
}

export function jsonAnswer(body: unknown, status = 200): Answer {
  return { status, headers: { 'content-type': 'application/x-amz-json-1.1' }, body: JSON.stringify(body) };
}

/** Each of AWS's protocols wraps an error in its own way. */
export function errorAnswer({ service, headers }: Call, { code, message, status }: AwsError): Answer {
  if (headers['x-amz-target']) return jsonAnswer({ __type: code, message }, status);
  const error = `<Error><Code>${code}</Code><Message>${message.replace(/[<&]/g, ' ')}</Message></Error>`;
  const body =
    service === 's3'
      ? error
      : service === 'ec2'
        ? `<Response><Errors>${error}</Errors></Response>`
        : `<ErrorResponse>${error}</ErrorResponse>`;
  return { status, headers: { 'content-type': 'text/xml' }, body };
}
