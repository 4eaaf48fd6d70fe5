import * as z from 'zod';
import type { Path } from '../support/findings.js';
import type { ChangeClass } from './fields.js';

/** The part of JSON Schema that our definitions produce. */
export interface Shape {
  type?: string | string[];
  description?: string;
  change?: ChangeClass;
  /** It takes a reference to a secret. */
  secret?: boolean;
  default?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  required?: string[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
  items?: Shape;
  anyOf?: Shape[];
}

const shapes = new WeakMap<z.ZodType, Shape>();

/** The JSON Schema of what a user may write. Suggestions, change classes and the reference page all read this. */
export function shapeOf(schema: z.ZodType): Shape {
  let shape = shapes.get(schema);
  if (!shape) {
    shape = z.toJSONSchema(schema, {
      io: 'input',
      // zod drops the default of a field whose input is converted, although ours are valid input too.
      override: ({ zodSchema, jsonSchema }) => {
        const definition = zodSchema._zod.def;
        if (definition.type === 'default') jsonSchema.default = definition.defaultValue;
      },
    }) as Shape;
    shapes.set(schema, shape);
  }
  return shape;
}

export function childShape(shape: Shape, step: string | number): Shape | undefined {
  if (typeof step === 'number') return shape.items;
  if (shape.properties && Object.hasOwn(shape.properties, step)) return shape.properties[step];
  return typeof shape.additionalProperties === 'object' ? shape.additionalProperties : undefined;
}

export function shapeAt(root: Shape, path: Path): Shape | undefined {
  return path.reduce<Shape | undefined>((shape, step) => shape && childShape(shape, step), root);
}

export interface Field {
  /** With `<name>` for a key of the user's choice, and 0 for any item of a list. */
  path: Path;
  shape: Shape;
  required: boolean;
  change: ChangeClass | undefined;
}

/** Every named field, parents first. */
export function* fieldsOf(shape: Shape, path: Path = [], inherited?: ChangeClass): Generator<Field> {
  if (shape.items) yield* fieldsOf(shape.items, [...path, 0], inherited);
  if (typeof shape.additionalProperties === 'object')
    yield* fieldsOf(shape.additionalProperties, [...path, '<name>'], inherited);
  for (const [name, child] of Object.entries((!shape.secret && shape.properties) || {})) {
    const change = child.change ?? inherited;
    yield { path: [...path, name], shape: child, required: shape.required?.includes(name) ?? false, change };
    yield* fieldsOf(child, [...path, name], change);
  }
}
