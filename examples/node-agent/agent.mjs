// Keeps a to-do list in its workspace. Rules stand in for a model.
// The request arrives on stdin, and the reply leaves on stdout.
import { readFileSync, writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";

const { input } = await json(process.stdin);
const [, verb, task] = input.match(/^(add|tick off) (.+?)\.?$/i) ?? [];
const before = readFileSync("todo.md", "utf8");

let after = before;
if (verb?.toLowerCase() === "add") after += `- [ ] ${task}\n`;
else if (verb) after = before.replace(`- [ ] ${task}\n`, () => `- [x] ${task}\n`);

if (after === before) {
  console.log(JSON.stringify({ output: "That is not on the list.", tool_calls: [] }));
} else {
  writeFileSync("todo.md", after);
  console.log(JSON.stringify({ output: "Done.", tool_calls: [{ name: "write_file", input: { path: "todo.md" } }] }));
}
