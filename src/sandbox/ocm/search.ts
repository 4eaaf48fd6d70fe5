import { valueAt } from '../../support/json.js';

type Test = (item: object) => boolean;

const TOKEN = /\s*('(?:[^']|'')*'|[\w.]+|[=()]|\S)/g;

/** OCM's SQL-like search: `=`, `LIKE`, `AND`, `OR` and parentheses. `undefined` where it does not parse. */
export function parseSearch(search: string): Test | undefined {
  const tokens = [...search.matchAll(TOKEN)].map((match) => match[1] ?? '');
  const take = (word: string): boolean => tokens[0]?.toUpperCase() === word && tokens.shift() !== undefined;

  const comparison = (): Test | undefined => {
    if (take('(')) {
      const inner = either();
      return take(')') ? inner : undefined;
    }
    const [field = '', operator = '', quoted = ''] = tokens.splice(0, 3);
    if (!/^[\w.]+$/.test(field) || !/^'.*'$/s.test(quoted)) return undefined;
    const wanted = quoted.slice(1, -1).replaceAll("''", "'");
    const read = (item: object): string =>
      String((valueAt(item, field.split('.')) as string | boolean | undefined) ?? '');
    if (operator === '=') return (item) => read(item) === wanted;
    const pattern = new RegExp(
      `^${wanted
        .replace(/[^\w%]/g, '\\$&')
        .replaceAll('%', '.*')
        .replaceAll('_', '.')}$`,
    );
    return operator.toUpperCase() === 'LIKE' ? (item) => pattern.test(read(item)) : undefined;
  };
  const joined = (word: string, operand: () => Test | undefined, method: 'some' | 'every') => (): Test | undefined => {
    const tests = [operand()];
    while (take(word)) tests.push(operand());
    return tests.every((test) => test !== undefined) ? (item) => tests[method]((test) => test(item)) : undefined;
  };
  const either: () => Test | undefined = joined('OR', joined('AND', comparison, 'every'), 'some');

  const test = either();
  return tokens.length === 0 ? test : undefined;
}
