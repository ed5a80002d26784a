// Usage: node parse.mjs FILE [bindings]
// Prints the functions that Acorn finds and, if asked, what eslint-scope binds each identifier to. Offsets are in bytes.
import fs from "node:fs";
import { parse } from "acorn";
import { full } from "acorn-walk";
import { analyze } from "eslint-scope";

const [file, wantsBindings] = process.argv.slice(2);
const text = fs.readFileSync(file, "utf8");

const bytesBefore = new Uint32Array(text.length + 1);
for (let at = 0; at < text.length; ++at) {
  const unit = text.charCodeAt(at);
  const isSurrogate = unit >= 0xd800 && unit < 0xe000;
  bytesBefore[at + 1] = bytesBefore[at] + (unit < 0x80 ? 1 : unit < 0x800 || isSurrogate ? 2 : 3);
}

function parsed() {
  const options = { ecmaVersion: "latest", ranges: true };
  try {
    return parse(text, { ...options, sourceType: "script", allowReturnOutsideFunction: true });
  } catch {
    return parse(text, { ...options, sourceType: "module" });
  }
}

const program = parsed();
const isFunction = (node) => node?.type.includes("Function");
// A method begins at its modifiers, where ESTree has its function begin at the parameters.
const starts = new Map();
full(program, (node) => {
  if (isFunction(node)) starts.set(node, node.start);
  const isMethod = node.type === "MethodDefinition" || (node.type === "Property" && (node.method || node.kind !== "init"));
  if (isMethod) starts.set(node.value, node.start);
});
const functions = [...starts].map(([node, start]) => [bytesBefore[start], bytesBefore[node.end]]).sort(([a], [b]) => a - b);

function functionAround(scope) {
  while (scope.upper && scope.type !== "function") scope = scope.upper;
  return scope;
}

// Each is [use, declarations, the functions that those declare, whether it is used from an inner function].
function bindings() {
  const options = { ecmaVersion: 2025, sourceType: program.sourceType, optimistic: true, ignoreEval: true };
  const { scopes, globalScope } = analyze(program, options);
  return scopes.flatMap((scope) =>
    scope.references.map(({ identifier, resolved }) => {
      const variable = resolved ?? globalScope.set.get(identifier.name);
      const definitions = variable?.defs ?? [];
      const values = definitions.map(({ type, node }) => (type === "FunctionName" ? node : type === "Variable" ? node.init : null));
      return [
        bytesBefore[identifier.start],
        definitions.map(({ name }) => bytesBefore[name.start]),
        values.filter(isFunction).map((node) => bytesBefore[node.start]),
        definitions.length > 0 && functionAround(variable.scope) !== functionAround(scope),
      ];
    }),
  );
}

console.log(JSON.stringify({ functions, bindings: wantsBindings ? bindings() : [] }));
