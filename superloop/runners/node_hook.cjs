// Makes jest, vitest, mocha and node's own runner write a report, in the shape of `jest --json`.
// NODE_OPTIONS loads this into every Node.js process of a check. In any other program it does nothing.
"use strict";
const fs = require("fs");
const path = require("path");

const folder = process.env.SUPERLOOP_REPORTS;
const report = () => path.join(folder, `${Date.now()}-${process.pid}.json`);
const given = (words, flag) => words.filter((word) => word.split("=")[0] === flag).length;

// A runner that the project's own tests start must not report, so the outermost one takes the variable away.
function claim() {
  delete process.env.SUPERLOOP_REPORTS;
}

function addArguments(words) {
  claim();
  if (process.argv.some((word) => /^--output-?file(=|$|\.json)/i.test(word))) return;
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

function entry(file, titles, status) {
  const test = { ancestorTitles: titles.slice(0, -1), title: titles[titles.length - 1] || "", status };
  return { name: file || "", assertionResults: [test] };
}

function save(entries) {
  fs.writeFileSync(report(), JSON.stringify({ testResults: entries }));
}

// mocha has room for one reporter, which stays the user's. So this listens to its runner's events.
function watchMocha() {
  const events = require("events").prototype;
  const emit = events.emit;
  const statuses = new Map([["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]);
  const entries = [];
  let runner;
  events.emit = function (event, test) {
    if (!runner && event === "start" && /Runner$/.test(this.constructor.name)) {
      runner = this;
      claim();
    } else if (this === runner && statuses.has(event)) {
      const titles = test.type === "hook" ? test.titlePath().slice(0, -1) : test.titlePath();
      entries.push(entry(test.file, titles, statuses.get(event)));
    } else if (this === runner && event === "end") {
      save(entries);
    }
    return emit.apply(this, arguments);
  };
}

// node reads its reporters before any code runs, so it is started again with this file as one more.
function restartWithReporter() {
  const own = process.execArgv;
  const reporters = given(own, "--test-reporter");
  const added = reporters ? [] : ["--test-reporter=spec"];
  if (!given(own, "--test-reporter-destination")) added.push("--test-reporter-destination=stdout");
  added.push(`--test-reporter=${__filename}`, `--test-reporter-destination=${report()}`);
  claim();
  const words = [...own, ...added, ...process.argv.slice(1)];
  const ended = require("child_process").spawnSync(process.execPath, words, { stdio: "inherit" });
  process.exit(ended.status === null ? 1 : ended.status);
}

module.exports = async function* reporter(events) {
  const entries = [];
  const titles = [];
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const isFile = data.file && path.resolve(data.name) === data.file;
    // A file that passes in its own name has run no test.
    if (isFile && type === "test:pass") continue;
    const ran = type === "test:pass" ? "passed" : "failed";
    const own = isFile ? [] : [...titles.slice(0, data.nesting), data.name];
    entries.push(entry(data.file, own, data.skip || data.todo ? "skipped" : ran));
  }
  yield JSON.stringify({ testResults: entries });
};

function program() {
  const script = process.argv[1] || "";
  return fs.existsSync(script) ? fs.realpathSync(script) : script;
}

if (folder) {
  const takesReporters = process.allowedNodeEnvironmentFlags.has("--test-reporter");
  if (process.execArgv.includes("--test")) {
    if (takesReporters && !process.env.NODE_OPTIONS.includes("--test-reporter")) restartWithReporter();
  } else if (/\/jest(-cli)?\/bin\/jest\.js$/.test(program())) {
    addArguments(["--json", `--outputFile=${report()}`]);
  } else if (/\/vitest\/vitest\.mjs$/.test(program())) {
    const visible = given(process.argv, "--reporter") ? [] : ["--reporter=default"];
    addArguments([...visible, "--reporter=json", `--outputFile.json=${report()}`]);
  } else if (program().includes("/node_modules/mocha/")) {
    watchMocha();
  }
}
