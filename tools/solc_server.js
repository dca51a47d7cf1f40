// Compiles one standard-JSON input for each line. The compiler gets three times faster once it has run for a while.
const fs = require("fs");
const path = require("path");
const solc = require(path.resolve(".toolchain/solc-js"));

const read = (file) => ({ contents: fs.readFileSync(file, "utf8") });
require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (input) => console.log(solc.compile(input, { import: read })));
