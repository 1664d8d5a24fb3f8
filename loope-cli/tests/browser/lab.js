// A throwaway project with the scripted agents of the end-to-end tests, its board, and a browser.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const near = (/** @type {string} */ name) => fileURLToPath(new URL(name, import.meta.url));
const TARGET = process.env.CARGO_TARGET_DIR ?? near("../../../target");
const LOOPE = path.resolve(TARGET, process.env.BOARD_PROFILE ?? "debug", "loope");
/** Only a guard against hanging for ever; no test measures time. */
export const PATIENCE_MS = Number(process.env.BOARD_PATIENCE_MS ?? 120_000);
export const FIX = "put answer.txt 42; say Done.";

/** @returns {Promise<import("playwright-core").Browser>} */
export function launch() {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const places = ["chromium", "chromium-browser"].flatMap((name) => folders.map((dir) => path.join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? places.find((place) => fs.existsSync(place));
  if (!executablePath) throw new Error("chromium is not on PATH; install it, or set CHROMIUM");
  const off = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({ executablePath, args: ["--no-first-run", ...off.map((it) => `--disable-${it}`)] });
}

/**
 * @param {string} what
 * @param {() => boolean} condition
 * @returns {Promise<void>}
 */
export async function waitFor(what, condition) {
  for (const began = Date.now(); !condition(); await sleep(20)) {
    if (Date.now() - began > PATIENCE_MS) throw new Error(`gave up waiting until ${what}`);
  }
}

export class Lab {
  root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "loope-browser-")));
  dir = path.join(this.root, "project");
  env = { PATH: `${this.root}/bin:${process.env.PATH}`, HOME: `${this.root}/home`, GIT_CONFIG_NOSYSTEM: "1",
    // The scripted agents keep their records there.
    LOOPE_SANDBOX_WRITE: `${this.root}/state` };
  /** @type {import("node:child_process").ChildProcess[]} */
  children = [];

  /**
   * @param {import("node:test").TestContext} test Everything ends with it.
   * @param {boolean} isReal Whether the agents are the real CLIs, within `with-real-agents`.
   */
  constructor(test, isReal = false) {
    if (isReal) Object.assign(this.env, process.env);
    for (const name of ["project", "state", "home", "bin"]) fs.mkdirSync(path.join(this.root, name));
    for (const name of ["claude", "codex"]) fs.symlinkSync(near("../e2e/agent.sh"), `${this.root}/bin/${name}`);
    this.agent("claude", FIX);
    this.agent("codex", "say 'VERDICT: PASS'");
    fs.writeFileSync(`${this.dir}/answer.txt`, "41\n");
    fs.writeFileSync(`${this.root}/home/.gitconfig`, "[user]\nname = Test\nemail = test@example.com\n");
    this.git("init", "-qb", "main");
    this.commit({});
    test.after(async () => {
      await Promise.all(this.children.map((child) => this.end(child, "SIGTERM")));
      const working = this.ids().filter((id) => !this.record(id).stop_reason);
      await Promise.all(working.map((id) => once(this.start("stop", id), "exit")));
      fs.rmSync(this.root, { recursive: true, maxRetries: 10 });
    });
  }

  /** @param {string[]} args */
  git(...args) {
    return execFileSync("git", args, { cwd: this.dir, env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** @param {Record<string, string>} files */
  commit(files) {
    for (const [name, text] of Object.entries(files)) fs.writeFileSync(`${this.dir}/${name}`, text);
    this.git("add", ".");
    this.git("commit", "-qm", "Work");
  }

  /**
   * @param {string} name
   * @param {number} call
   */
  prompt(name, call) {
    return fs.readFileSync(`${this.root}/state/${name}.${call}/prompt`, "utf8");
  }

  /** Runs `loope` to its end, which must be a good one.
   * @param {string[]} args */
  loope(...args) {
    return execFileSync(LOOPE, args, { cwd: this.dir, env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /**
   * @param {string} name
   * @param {string[]} turns Shell code; see `agent.sh`.
   */
  agent(name, ...turns) {
    turns.forEach((turn, nth) => fs.writeFileSync(`${this.root}/state/${name}.turn${nth + 1}`, turn));
  }

  /**
   * Stands in for a program, whether or not this machine has it.
   * @param {string} name
   * @param {string} code Shell code.
   */
  program(name, code) {
    fs.writeFileSync(`${this.root}/bin/${name}`, `#!/bin/sh\n${code}\n`, { mode: 0o755 });
  }

  /** Lets an agent's `await NAME` go on.
   * @param {string} name */
  mark(name) {
    fs.writeFileSync(`${this.root}/state/${name}`, "");
  }

  /** Starts `loope` in a process group of its own, as a shell would.
   * @param {string[]} args */
  start(...args) {
    const child = spawn(LOOPE, args, { cwd: this.dir, env: this.env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    this.children.push(child);
    return child;
  }

  /**
   * Signals the whole group, as a terminal does.
   * @param {import("node:child_process").ChildProcess} child
   * @param {NodeJS.Signals} signal
   */
  async end(child, signal) {
    if (!child.pid || child.exitCode !== null || child.signalCode) return;
    process.kill(-child.pid, signal);
    await once(child, "exit");
  }

  /**
   * @param {string[]} args
   * @returns {Promise<number>} The exit code.
   */
  async run(...args) {
    return this.exit("run", "--verify-cmd", "grep -qx 42 answer.txt", ...args);
  }

  /**
   * @param {string[]} args
   * @returns {Promise<number>} The exit code.
   */
  async exit(...args) {
    const child = this.start(...args);
    child.stdout.resume();
    return (await once(child, "exit"))[0];
  }

  async serve() {
    const server = this.start("serve");
    const [line] = await once(createInterface(server.stdout), "line");
    return { server, url: new URL(line) };
  }

  /** @returns {string[]} */
  ids() {
    const runs = `${this.dir}/.loope/runs`;
    return fs.existsSync(runs) ? fs.readdirSync(runs).filter((id) => fs.existsSync(this.file("run.json", id))).sort() : [];
  }

  /** @param {string} name */
  file(name, id = this.ids()[0]) {
    return `${this.dir}/.loope/runs/${id}/${name}`;
  }

  record(id = this.ids()[0]) {
    return JSON.parse(fs.readFileSync(this.file("run.json", id), "utf8"));
  }

  /**
   * Fills the board with copies of the first run.
   * @param {number} count
   * @param {object} changes
   */
  copy(count, changes) {
    const [record, first] = [this.record(), this.ids().length + 1];
    for (let number = first; number < first + count; number++) {
      const id = `${String(number).padStart(4, "0")}-copy`;
      fs.mkdirSync(this.file("", id));
      fs.writeFileSync(this.file("run.json", id), JSON.stringify({ ...record, ...changes }));
    }
  }
}
