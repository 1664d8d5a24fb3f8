// How long the board takes to open with 5,000 runs: `cargo build --release -p loope-cli`, then here
// `npm run bench`.

import assert from "node:assert/strict";
import os from "node:os";
import { test } from "node:test";
import { FIX, Lab, launch } from "./lab.js";

const ROUNDS = 5;

test("opening a board of 5,000 runs", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", "put answer.txt 43; say Done.", FIX, "put why.txt Because.; say Explained.");
  lab.agent("codex", "say '- Explain it\nVERDICT: BLOCK'", "say 'VERDICT: PASS'");
  assert.equal(await lab.run("Make the answer 42"), 0);
  lab.copy(3_999, {});
  lab.copy(1_000, { phase: "stopped", stop_reason: "stalled" });
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  /** @param {URL} url */
  const open = async (url) => {
    const began = performance.now();
    await page.goto(url.href);
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
    const took = Math.round(performance.now() - began);
    assert.equal(await page.locator("#column-done .count").innerText(), "4000");
    await page.goto("about:blank");
    return took;
  };
  for (let round = 0; round < ROUNDS; round++) {
    const { server, url } = await lab.serve();
    t.diagnostic(`as the server starts: ${await open(url)} ms; again: ${await open(url)} ms`);
    await lab.end(server, "SIGINT");
  }
  t.diagnostic(`${os.availableParallelism()} cores, load average ${os.loadavg()[0]}`);
});
