// Gives the npm build of solc the two command-line forms that forge and py-solc-x use.
const fs = require("fs");
const path = require("path");
const solc = require(path.join(__dirname, "solc-js"));

function read(file) {
  return fs.existsSync(file) ? { contents: fs.readFileSync(file, "utf8") } : { error: `${file} not found` };
}

if (process.argv.includes("--version")) {
  console.log(`solc, the solidity compiler commandline interface\nVersion: ${solc.version()}`);
} else {
  const chunks = [];
  process.stdin.on("data", (chunk) => chunks.push(chunk));
  process.stdin.on("end", () => process.stdout.write(solc.compile(Buffer.concat(chunks).toString(), { import: read })));
}
