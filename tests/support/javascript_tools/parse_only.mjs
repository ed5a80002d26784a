// Usage: node parse_only.mjs LIST
// The benchmark's peer: parses each file in a JSON list, and keeps nothing.
import fs from "node:fs";
import { parse } from "acorn";

for (const file of JSON.parse(fs.readFileSync(process.argv[2], "utf8"))) {
  const text = fs.readFileSync(file, "utf8");
  const options = { ecmaVersion: "latest", allowReturnOutsideFunction: true };
  try {
    parse(text, { ...options, sourceType: "module" });
  } catch {
    parse(text, { ...options, sourceType: "script" });
  }
}
