// Usage: node validate.cjs FILE...    Prints the Khronos validator's errors, and exits with 1 if there are any.
const { readFileSync } = require("node:fs");
const { basename } = require("node:path");
const { validateBytes } = require("gltf-validator");

async function main(files) {
  let invalid = 0;
  for (const file of files) {
    const { issues } = await validateBytes(new Uint8Array(readFileSync(file)), { maxIssues: 0 });
    for (const { code, pointer, message } of issues.messages.filter((issue) => issue.severity === 0).slice(0, 5)) {
      console.log(`${basename(file)}: ${code} at ${pointer}: ${message}`);
    }
    invalid += issues.numErrors > 0;
  }
  console.log(`${files.length - invalid} of ${files.length} bakes are valid`);
  process.exitCode = invalid > 0 || files.length === 0 ? 1 : 0;
}

main(process.argv.slice(2));
