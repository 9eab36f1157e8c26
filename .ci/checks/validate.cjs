// Usage: node validate.cjs FILE...    Prints the Khronos validator's errors, and exits with 1 if there are any.
//        node validate.cjs --codes FILE...    Prints the codes of each file's errors, as JSON.
const { readFileSync } = require("node:fs");
const { basename, dirname, resolve } = require("node:path");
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

async function codes(files) {
  const found = {};
  for (const file of files) {
    const externalResourceFunction = async (uri) => new Uint8Array(readFileSync(resolve(dirname(file), decodeURIComponent(uri))));
    const { issues } = await validateBytes(new Uint8Array(readFileSync(file)), { maxIssues: 0, externalResourceFunction });
    found[file] = [...new Set(issues.messages.filter((issue) => issue.severity === 0).map((issue) => issue.code))];
  }
  console.log(JSON.stringify(found));
}

if (process.argv[2] === "--codes") codes(process.argv.slice(3));
else main(process.argv.slice(2));
