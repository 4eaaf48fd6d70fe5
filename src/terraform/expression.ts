/** Terraform syntax that we wrote. Every other string is somebody's text and is escaped on its way out. */
export class Expression {
  constructor(readonly template: string) {}
}

export type Value =
  string | number | boolean | null | undefined | Expression | readonly Value[] | { readonly [key: string]: Value };
export type Body = { readonly [key: string]: Value };

/** In `.tf.json` every string is a template, in which `${` and `%{` start code. */
function escapeText(text: string): string {
  return text.replace(/([$%])\{/g, '$1$1{');
}

/** An expression such as `aws_vpc.this.id`. */
export function code(source: string): Expression {
  return new Expression(`\${${source}}`);
}

/** Joins text and expressions: template`arn:aws:iam::${account}:root`. */
export function template(strings: TemplateStringsArray, ...values: (string | number | Expression)[]): Expression {
  let result = '';
  let text = strings[0] ?? '';
  for (const [i, value] of values.entries()) {
    if (value instanceof Expression) {
      // A final "$" would escape the expression that follows it.
      result += escapeText(text).replace(/\$+$/, (dollars) => `\${"${dollars}"}`) + value.template;
      text = '';
    } else text += value;
    text += strings[i + 1] ?? '';
  }
  return new Expression(result + escapeText(text));
}

/** The JSON form of a value, for places where Terraform evaluates expressions. */
export function toTerraformJson(value: Value): unknown {
  if (value instanceof Expression) return value.template;
  if (typeof value === 'string') return escapeText(value);
  if (Array.isArray(value)) return value.map(toTerraformJson);
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [escapeText(key), toTerraformJson(item)]));
}

/** Whether the value is known without Terraform. */
export function isLiteral(value: Value): boolean {
  if (value instanceof Expression) return false;
  return value === null || typeof value !== 'object' || Object.values(value).every(isLiteral);
}
