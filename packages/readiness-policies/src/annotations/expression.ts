import { Environment, type ASTNode } from '@marcbachmann/cel-js';
import { messageOf } from '@podwright/contracts';
import { invalid, quote } from './checks';
import { member, type Members } from './members';

const MAX_LENGTH = 4096;
const MAX_STEPS = 20_000;

const LOOPS = ['all', 'exists', 'exists_one', 'filter'];
/** No regular expressions, and nothing that feeds a result back in: either could cost more than its size shows. */
const FUNCTIONS = [...LOOPS, 'has', 'size', 'int', 'bool', 'string', 'startsWith', 'endsWith', 'contains'];

const environment = new Environment({ limits: { maxAstNodes: 1000, maxDepth: 32 } }).registerVariable(
  'ready',
  'map<string, bool>',
);

/** Throws if the expression fails, as by a division by zero. */
export type Expression = (ready: Map<string, boolean>) => boolean;

/** Refuses an expression that is too large or too costly, that is not a condition, or that names no container. */
export function compileExpression(source: string, members: Members): Expression {
  if (source.length > MAX_LENGTH) throw invalid('', `is over the limit of ${MAX_LENGTH} characters.`);
  const notCel = (error: unknown): Error => {
    const hint = /ready\.\w+-\w/.test(source) ? ' Write a name with a dash as ready["a-b"].' : '';
    return invalid('', `${quote(source)} is not valid CEL: ${summaryOf(error)}.${hint}`);
  };
  let program;
  try {
    program = environment.parse(source);
  } catch (error) {
    throw notCel(error);
  }
  const { valid, type, error } = program.check();
  if (!valid) throw notCel(error);
  if (type !== 'bool') throw invalid('', `${quote(source)} must give a bool, and gives ${type}.`);
  if (stepsOf(program.ast, members) > MAX_STEPS) throw invalid('', `may take over the limit of ${MAX_STEPS} steps.`);

  return (ready) => {
    try {
      return program({ ready }) === true;
    } catch (error) {
      throw invalid('', summaryOf(error));
    }
  };
}

/** The library's messages go on to draw the place in the source. */
const summaryOf = (error: unknown): string => messageOf(error).split('\n', 1)[0]!;

const isReady = (node: ASTNode): boolean => node.op === 'id' && node.args === 'ready';

/** The most steps that a node can take. On its way it checks each function and each container that is named. */
function stepsOf(node: ASTNode, members: Members): number {
  const sum = (nodes: ASTNode[]): number => nodes.reduce((total, each) => total + stepsOf(each, members), 1);
  switch (node.op) {
    case 'value':
    case 'id':
      return 1;
    case '!_':
    case '-_':
      return sum([node.args]);
    case '.':
    case '.?':
      if (isReady(node.args[0])) member(members, node.args[1]);
      return sum([node.args[0]]);
    case '[]':
    case '[?]': {
      const [target, key] = node.args;
      if (isReady(target) && key.op === 'value' && typeof key.args === 'string') member(members, key.args);
      return sum(node.args);
    }
    case 'map':
      return sum(node.args.flat());
    case 'call':
      checkFunction(node.args[0]);
      return sum(node.args[1]);
    case 'rcall': {
      const [name, target, body] = node.args;
      checkFunction(name);
      if (LOOPS.includes(name) && body[0] && isReady(body[0])) throw invalid('', 'may not name a loop variable ready.');
      return sum([target]) + sum(body) * (LOOPS.includes(name) ? lengthOf(target, members) : 1);
    }
    default:
      return sum(node.args);
  }
}

function checkFunction(name: string): void {
  if (!FUNCTIONS.includes(name)) throw invalid('', `may not call ${name}. It may call ${FUNCTIONS.join(', ')}.`);
}

function lengthOf(node: ASTNode, members: Members): number {
  if (isReady(node)) return members.size;
  if (node.op === 'list') return node.args.length;
  if (node.op === 'rcall' && node.args[0] === 'filter') return lengthOf(node.args[1], members);
  throw invalid('', 'may loop only over ready, or over a list that is written out.');
}
