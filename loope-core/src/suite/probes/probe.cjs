// Reports the results of node:test, Jest, Vitest and Mocha to Loope. `read/lines.rs` has the format.
// It listens beside the project's reporters, and takes the place of none.
"use strict";

const fs = require("fs");
const path = require("path");
// Tests may put others in the place of these.
const { writeSync } = fs;
const { stringify } = JSON;
const { setTimeout } = globalThis;
const start = process.cwd();

/** Whether a runner that starts now is to report. */
function canReport() {
  try {
    fs.accessSync(process.env.TURBO_LOOPE_TESTS ?? "", fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * The files are numbered in the order in which their runners start.
 * @param {string} folder
 */
function nextFile(folder) {
  for (let number = fs.readdirSync(folder).length; ; number += 1) {
    try {
      return fs.openSync(`${folder}/${number}.lines`, "wx");
    } catch (error) {
      if (/** @type {any} */ (error).code !== "EEXIST") throw error;
    }
  }
}

/** One run of one runner. */
class Report {
  /** @param {string} runner */
  constructor(runner) {
    this.folder = String(process.env.TURBO_LOOPE_TESTS);
    // Without the variable, a runner that a test starts reports nothing.
    delete process.env.TURBO_LOOPE_TESTS;
    // Nor does it load this file, which `node --permission` would refuse to.
    this.options = process.env.NODE_OPTIONS ?? "";
    process.env.NODE_OPTIONS = this.options.replace(/--require "[^"]*\/probe\.cjs" ?/, "");
    const watch = JSON.parse(fs.readFileSync(`${this.folder}/watch.json`, "utf8"));
    /** @type {"as_is" | "go_on" | "stop_early"} */
    this.pace = watch.pace;
    /** @type {string[][]} */
    this.only = watch.names.map((/** @type {string} */ name) => name.split(" > "));
    /** @type {string[]} The names of the files that have those tests. */
    this.files = watch.files;
    this.hasFailures = false;
    this.file = nextFile(this.folder);
    this.say("begin", runner);
    this.say("in", start);
  }

  /** @param {string[]} words */
  say(...words) {
    writeSync(this.file, `${stringify(words)}\n`);
  }

  /**
   * @param {"passed" | "failed" | "skipped"} status
   * @param {string | undefined} file
   * @param {string[]} titles None for a file that cannot be loaded or set up.
   */
  test(status, file, titles) {
    if (status === "failed") this.hasFailures = true;
    const shown = file ? path.relative(start, file.replace(/^file:\/\//, "")) : "";
    this.say(status, shown, titles.join(" > "));
  }

  /** Matches the tests that are asked for, by the end of their names. */
  pattern() {
    return `(?:${this.only.map((titles) => literal(titles[titles.length - 1])).join("|")})$`;
  }

  /**
   * Returns whether the runner is to exit with 0 although it fails.
   * @param {{ fails: boolean, failsOtherwise?: boolean, mayFailOtherwise?: boolean }} how
   */
  end({ fails, failsOtherwise, mayFailOtherwise }) {
    const goesOn = fails && this.pace === "go_on" && !(mayFailOtherwise && this.hasFailures);
    const how = this.hasFailures && !failsOtherwise ? "went_on" : "went_on_despite";
    this.say("end", goesOn ? how : "as_is");
    process.env.TURBO_LOOPE_TESTS = this.folder;
    process.env.NODE_OPTIONS = this.options;
    return goesOn;
  }
}

/** @param {string} text */
function literal(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/**
 * Two projects may run the same file. Its tests are then told apart by their order.
 * @param {any[]} files
 * @param {(file: any) => string | undefined} project
 */
function byProject(files, project) {
  return [...files].sort((a, b) => (project(a) ?? "").localeCompare(project(b) ?? ""));
}

/**
 * Calls `listen` ahead of the listeners of every event that an heir of `prototype` emits.
 * @param {any} prototype
 * @param {(emitter: any, event: string | symbol, first: any) => void} listen
 */
function overhear(prototype, listen) {
  const own = Object.getOwnPropertyDescriptor(prototype, "emit")?.value;
  prototype.emit = function emit(/** @type {any[]} */ ...args) {
    listen(this, args[0], args[1]);
    return (own ?? Object.getPrototypeOf(prototype).emit).apply(this, args);
  };
}

function watchNodeTest() {
  /** @type {Report | undefined} */
  let report;
  /** @type {string[]} */
  const titles = [];
  /**
   * By level: whether one of the tests that have ended there, under the running test, was not skipped.
   * @type {(boolean | undefined)[]}
   */
  const hasRun = [];
  let hasSummary = false;
  /** @type {Set<string>} */
  let leftOut = new Set();

  const begin = () => {
    const begun = new Report("node:test");
    if (begun.pace === "stop_early") leftOut = leaveFilesOut(begun);
    if (begun.only.length > 0) {
      // Some versions hold each level of a name against the pattern.
      const flag = `--test-name-pattern=^(?:${begun.only.flat().map(literal).join("|")})$`;
      if (process.allowedNodeEnvironmentFlags.has("--test-name-pattern")) {
        process.env.NODE_OPTIONS += ` ${stringify(flag)}`;
      } else {
        process.execArgv.push(flag);
      }
    }
    const mayFailOtherwise = /--test-coverage-[lbf]/.test(process.execArgv.join(" "));
    // The summary may be written as the process exits, so this has to come after all listeners.
    overhearExit(() => {
      // A runner above this process goes by the results, whatever the exit code.
      const fails = Boolean(process.exitCode) && !process.env.NODE_TEST_CONTEXT;
      if (hasSummary && begun.end({ fails, mayFailOtherwise })) process.exitCode = 0;
    });
    return begun;
  };

  overhear(require("stream").Readable.prototype, (stream, event, data) => {
    if (typeof event !== "string" || !event.startsWith("test:")) return;
    if (stream.constructor.name !== "TestsStream" || !(report || canReport())) return;
    report = report ?? begin();
    if (event === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (event === "test:plan" && data.nesting === 0) hasSummary = true;
    if (event !== "test:pass" && event !== "test:fail") return;
    const isFile = data.nesting === 0 && path.resolve(start, data.name) === data.file;
    if (isFile && leftOut.has(data.file)) return;
    const status = event === "test:fail" ? "failed" : "passed";
    const skipsAllSubtests = status === "passed" && hasRun[data.nesting + 1] === false;
    const isSkipped = data.skip || data.todo || skipsAllSubtests;
    hasRun.length = data.nesting + 1;
    hasRun[data.nesting] ||= !isSkipped;
    if (data.details?.type !== "suite") {
      const name = isFile ? [] : [...titles.slice(0, data.nesting), data.name];
      report.test(isSkipped ? "skipped" : status, data.file, name);
    } else if (status === "failed" && data.details.error?.failureType !== "subtestsFailed") {
      report.test(status, data.file, []);
    }
  });
}

/**
 * node:test starts a process for each file, and cannot bail out. This has it start an empty one for
 * a file without a wanted test, and for every file after a failure. It returns those files' paths.
 * @param {Report} report
 */
function leaveFilesOut(report) {
  /** @type {Set<string>} */
  const leftOut = new Set();
  const { prototype } = /** @type {any} */ (require("child_process").ChildProcess);
  const { spawn } = prototype;
  prototype.spawn = function (/** @type {{ args: string[], envPairs?: string[] }} */ options) {
    const { args, envPairs } = options;
    const isOfTheRunner = envPairs?.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    const isWanted =
      report.only.length === 0 || args.some((word) => report.files.includes(path.basename(word)));
    if (!isOfTheRunner || (isWanted && !report.hasFailures)) return spawn.call(this, options);
    for (const word of args) leftOut.add(path.resolve(start, word));
    return spawn.call(this, { ...options, file: "/bin/sh", args: ["sh", "-c", ":"] });
  };
  return leftOut;
}

/** @param {() => void} last Called after the process's own listeners for its exit. */
function overhearExit(last) {
  const emit = process.emit;
  process.emit = /** @type {any} */ (
    (/** @type {any[]} */ ...args) => {
      const heard = Reflect.apply(emit, process, args);
      if (args[0] === "exit") last();
      return heard;
    }
  );
}

function watchMocha() {
  overhear(require("events").prototype, (runner, event) => {
    if (event !== "start" || !runner.runSuite || !canReport()) return;
    const report = new Report("mocha");
    let mayFailOtherwise = runner.isParallelMode?.() && runner.suite.bail();
    const setBail = (/** @type {any} */ suite) => {
      suite.bail(report.pace === "stop_early");
      suite.suites.forEach(setBail);
    };
    if (report.pace !== "as_is") setBail(runner.suite);
    // Every file is loaded even so, since any may have hooks that the others need.
    if (report.only.length > 0) runner.grep(new RegExp(report.pattern()));
    const isHasty = report.pace === "stop_early";
    if (isHasty && report.only.length > 0 && runner._opts) runner._opts.failZero = false;
    const tell = (/** @type {any} */ status) => (/** @type {any} */ test) =>
      report.test(status, test.file, test.type === "hook" ? [] : test.titlePath());
    runner.on("pass", tell("passed")).on("fail", tell("failed")).on("pending", tell("skipped"));
    // A hook that fails keeps the rest of its suite from running.
    runner.on("fail", (/** @type {any} */ test) => (mayFailOtherwise ||= test.type === "hook"));
    runner.prependListener("end", () => {
      if (report.end({ fails: runner.failures > 0, mayFailOtherwise })) runner.failures = 0;
      // The test that failed may have left a server open, for which Mocha would wait.
      if (isHasty && report.hasFailures) setTimeout(() => process.exit(1), 1000).unref();
    });
  });
}

function watchJest() {
  /** @type {any} The results of the files that have run. */
  let soFar;
  /** @type {(addResult: Function) => (all: any, one: any) => void} */
  const overheard = (addResult) => (all, one) => {
    soFar = all;
    addResult(all, one);
  };
  /** @type {(report: Report, results: any) => void} */
  const tell = (report, results) => {
    for (const file of byProject(results.testResults, (file) => file.displayName?.name)) {
      if (file.testExecError) report.test("failed", file.testFilePath, []);
      for (const test of file.testResults) {
        const hasRun = ["passed", "failed"].includes(test.status) && !test.failing;
        const status = hasRun || test.status === "failed" ? test.status : "skipped";
        report.test(status, file.testFilePath, [...test.ancestorTitles, test.title]);
      }
    }
  };
  /** @type {(runCLI: Function) => (argv: any, projects: any) => Promise<any>} */
  const watched = (runCLI) => async (argv, projects) => {
    const runsNoTests = argv.listTests || argv.showConfig || argv.clearCache;
    if (runsNoTests || !canReport()) return runCLI(argv, projects);
    const report = new Report("jest");
    argv.bail = report.pace === "stop_early" ? 1 : 0;
    let hasReturned = false;
    // When Jest bails out, it exits before it hands over any result.
    process.once("exit", () => {
      if (hasReturned || !argv.bail || !soFar?.numFailedTests) return;
      tell(report, soFar);
      report.end({ fails: true });
    });
    if (report.only.length > 0) {
      argv.testNamePattern = report.pattern();
      // Jest 30 has renamed this. Another package of a monorepo may have none of the files.
      const paths = report.files.map((file) => `${literal(file)}$`);
      Object.assign(argv, { testPathPattern: paths, testPathPatterns: paths, passWithNoTests: true });
    }
    const ran = await runCLI(argv, projects);
    hasReturned = true;
    tell(report, ran.results);
    const mayFailOtherwise = ran.globalConfig.collectCoverage && ran.globalConfig.coverageThreshold;
    if (report.end({ fails: !ran.results.success, mayFailOtherwise })) ran.results.success = true;
    return ran;
  };
  const modules = /** @type {any} */ (require("module"));
  const load = modules._load;
  modules._load = function (/** @type {any[]} */ ...args) {
    const loaded = load.apply(this, args);
    if (args[0] === "@jest/test-result") {
      const addResult = { enumerable: true, value: overheard(loaded.addResult) };
      return Object.create(loaded, { addResult });
    }
    if (args[0] !== "@jest/core") return loaded;
    return Object.create(loaded, { runCLI: { enumerable: true, value: watched(loaded.runCLI) } });
  };
}

/** @param {string} program */
async function watchVitest(program) {
  // Vitest takes a further reporter only from the project's config, and does not export its class.
  const chunks = path.join(path.dirname(fs.realpathSync(program)), "dist/chunks");
  const declares = (/** @type {string} */ file) =>
    file.endsWith(".js") && /^(var Vitest = class|class Vitest) /m.test(fs.readFileSync(file, "utf8"));
  const chunk = fs.readdirSync(chunks).map((name) => path.join(chunks, name)).find(declares);
  const exported = await import(require("url").pathToFileURL(String(chunk)).href);
  const { prototype } = Object.values(exported).find((value) => value?.name === "Vitest");
  const tell = prototype.report;
  let hasSummary = false;
  prototype.report = function (/** @type {any[]} */ ...args) {
    if (args[0] === "onFinished" || args[0] === "onTestRunEnd") hasSummary = true;
    if (args[0] === "onInit" && canReport()) begin(this);
    return tell.apply(this, args);
  };

  /** @param {any} vitest */
  function begin(vitest) {
    const report = new Report("vitest");
    for (const { config } of [vitest, ...vitest.projects]) {
      if (report.pace !== "as_is") config.bail = report.pace === "stop_early" ? 1 : 0;
      if (report.only.length > 0) config.testNamePattern = new RegExp(report.pattern());
    }
    if (report.only.length > 0) {
      // Another package of a monorepo may have none of the files.
      vitest.config.passWithNoTests = true;
      const { runFiles } = vitest;
      const isWanted = (/** @type {any} */ spec) =>
        report.files.includes(path.basename(spec.moduleId ?? spec[1]));
      vitest.runFiles = (/** @type {any[]} */ specs, /** @type {any[]} */ ...rest) =>
        runFiles.call(vitest, specs.filter(isWanted), ...rest);
    }
    /** @type {(task: any, file: string, titles: string[]) => void} */
    const walk = (task, file, titles) => {
      const { state, errors } = task.result ?? {};
      if (!task.tasks) {
        const passes = state === "pass" && !task.fails;
        return report.test(state === "fail" ? "failed" : passes ? "passed" : "skipped", file, titles);
      }
      if (errors?.length) report.test("failed", file, []);
      for (const inner of task.tasks) walk(inner, file, [...titles, inner.name]);
    };
    overhearExit(() => {
      if (!hasSummary) return;
      const files = byProject(vitest.state.getFiles(), (file) => file.projectName);
      for (const file of files) walk(file, file.filepath, []);
      const { enabled, thresholds } = vitest.config.coverage;
      const failsOtherwise = vitest.state.getUnhandledErrors().length > 0;
      const how = { fails: Boolean(process.exitCode), failsOtherwise };
      if (report.end({ ...how, mayFailOtherwise: enabled && thresholds })) process.exitCode = 0;
    });
  }
}

if (process.env.TURBO_LOOPE_TESTS && require("worker_threads").isMainThread) {
  const program = process.argv[1] ?? "";
  if (/\/vitest(\.mjs)?$/.test(program)) {
    // With a Vitest that is laid out otherwise, the check is judged by its exit code.
    watchVitest(program).catch(() => {});
  } else if (/\/_?mocha(\.c?js)?$|\/mocha\/lib\//.test(program)) {
    watchMocha();
  } else {
    watchJest();
    watchNodeTest();
  }
}
