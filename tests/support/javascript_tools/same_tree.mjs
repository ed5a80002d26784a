// same_tree.mjs SCRIPT SHOWN: compares each function of a script with the text shown for it, by Acorn's trees.
// SHOWN is JSON: text by byte offset. The script's size is the offset of its top-level code.
import { readFileSync } from "node:fs";
import { parse } from "acorn";
import { full } from "acorn-walk";

const source = readFileSync(process.argv[2], "utf8");
const shown = JSON.parse(readFileSync(process.argv[3], "utf8"));
const lenient = { allowSuperOutsideMethod: true, allowImportExportEverywhere: true, checkPrivateFields: false };

function treeOf(text) {
  const options = { ecmaVersion: "latest", ...lenient };
  try {
    return parse(text, options);
  } catch {
    return parse(text, { ...options, sourceType: "module" });
  }
}

// As the only thing in a program, wherever it stood.
function alone(text, node) {
  if (node.type === "Program") return text;
  if (node.type === "MethodDefinition") return `(class extends Object {${text}})`;
  return node.type === "Property" ? `({${text}})` : `(function () { (${text}) })`;
}

// A folded body stands for any, and a literal is its value.
function isSame(written, other, text) {
  if (other?.type === "BlockStatement" && text.startsWith("{ /* …", other.start)) return true;
  if (written === null || other === null || typeof written !== "object" || typeof other !== "object")
    return written === other;
  const ignored = ["start", "end", "raw", ...(written.params ? ["expression"] : []), ...(written.regex ? ["value"] : [])];
  const keys = new Set([...Object.keys(written), ...Object.keys(other)]);
  return [...keys].every((key) => ignored.includes(key) || isSame(written[key], other[key], text));
}

const program = treeOf(source);
const functions = new Set();
full(program, (node) => {
  const isMethod = node.type === "MethodDefinition" || node.method || ["get", "set"].includes(node.kind);
  if (isMethod) functions.delete(node.value);
  if (isMethod || node.params) functions.add(node);
});

const report = { same: 0, cut: 0, different: [] };
let [units, bytes] = [0, 0];
for (const node of [...[...functions].sort((a, b) => a.start - b.start), program]) {
  const start = node === program ? source.length : node.start;
  bytes += Buffer.byteLength(source.slice(units, start));
  units = start;
  const text = alone(shown[bytes] ?? "", node);
  if (text.includes("// limitation: long literals are cut")) {
    report.cut += 1;
    continue;
  }
  try {
    const written = node === program ? program : treeOf(alone(source.slice(node.start, node.end), node));
    if (!isSame(written.body, treeOf(text).body, text)) throw new Error("another tree");
    report.same += 1;
  } catch (error) {
    report.different.push(`${bytes}: ${error.message}`);
  }
}
console.log(JSON.stringify(report));
