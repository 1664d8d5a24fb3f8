// The morning review: what the pages show, and that it is true.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { FIX, Lab, waitFor } from "./lab.js";
import { isSound, open, openRun, press, says } from "./reader.js";

const TASK = "Make the answer 42";

/** @param {Record<string, string>} bodies */
const suite = (bodies) =>
  Object.entries(bodies).reduce(
    (text, [name, body]) => `${text}test("${name}", () => { ${body} });\n`,
    `const { test } = require("node:test"), assert = require("assert"), fs = require("fs");\n`,
  );

test("a run opens with its summary and its tests by name, which lead to their output", async (t) => {
  const lab = new Lab(t);
  const answers = `assert.equal(fs.readFileSync("answer.txt", "utf8"), "42\\n")`;
  lab.commit({ "a.test.js": suite({ answers, answers_old: `assert.fail("rotten")` }) });
  lab.agent("claude", `put answer.txt 42; say '{"summary": "It is 42 now."}'`);
  lab.loope("run", "--verify-cmd", "node --test", "--known-failures", "allow", TASK);
  const { page } = await open(t, lab);
  assert.match(await page.locator(".card").innerText(), /old failures[^]*ended /);
  await isSound(page);
  await openRun(page);
  assert.deepEqual((await page.locator("#summary > section").evaluateAll((all) => all.map((it) => it.id))).slice(0, 2), ["claim", "tests"]);
  assert.ok((await page.locator("#tests-fixed").innerText()).includes(lab.record().tests.fixed[0]));
  await page.locator("#tests-fixed a").press("Enter");
  await page.getByText("On the base, before the work").waitFor();
  assert.equal(await page.locator("mark", { hasText: "answers_old" }).count(), 0);
  await page.locator("#tests-known a").press("Enter");
  await page.locator("#detail pre", { hasText: "rotten" }).first().waitFor();
  await isSound(page);
});

test("a card says what needs a second look, and is found by it", async (t) => {
  const lab = new Lab(t);
  lab.commit({ "test_answer.sh": "grep -qx 42 answer.txt\n" });
  lab.agent("claude", "put test_answer.sh true; say Done.");
  lab.loope("run", "--verify-cmd", "sh test_answer.sh", "--allow-test-changes", "Cheat");
  lab.loope("run", "No check");
  const { page, go } = await open(t, lab, { width: 700 });
  assert.equal(await page.getByText("Checked and reviewed").count(), 0);
  for (const [words, title] of [["tests+changed", "Cheat"], ["claude", "Cheat"], ["not+tested", "No check"]]) {
    assert.ok((await page.locator(".card").first().boundingBox()).x < 450, "a card is in view");
    await go(`/?q=${words}`);
    assert.ok((await page.locator(".card .title").allInnerTexts()).includes(title));
  }
  assert.equal(await page.locator(".card").count(), 1);
});

test("the diff is by file, with findings beside their lines, and a draft outlives its pager", async (t) => {
  const lab = new Lab(t);
  const files = "put a.lock 1; put a/tests/t.sh true; head -c 250000 /dev/urandom >pic.png; seq 20000 >z.lock";
  lab.agent("claude", `${files}; put long.txt "$(printf '%0900d' 1)"; ${FIX}`);
  const finding = { text: "Why this number?", file: "answer.txt", line: 1, severity: "note" };
  lab.agent("codex", `say '${JSON.stringify({ verdict: "pass", findings: [finding] })}'`);
  await lab.run(TASK);
  const { page } = await open(t, lab, { width: 420 });
  await openRun(page);
  assert.deepEqual(await page.locator(".files a").allInnerTexts(), ["answer.txt", "long.txt", "pic.png", "a/tests/t.sh", "a.lock", "z.lock"]);
  assert.match(await page.locator(".line:text-is('+42') + .beside").innerText(), /Why this number/);
  assert.equal(await page.locator(".file:text-is('pic.png') + .line + .file").count(), 1);
  assert.ok((await page.locator(".line", { hasText: "0".repeat(800) }).boundingBox()).height > 100);

  await page.locator("#message").fill("Half a sen");
  await page.getByRole("link", { name: /next/i }).first().press("Enter");
  await page.getByText("Page 2 of").first().waitFor();
  await page.reload();
  await page.getByRole("link", { name: "Knowledge" }).press("Enter");
  await page.waitForURL("**/knowledge*");
  await page.goBack();
  await page.waitForFunction(() => document.getElementById("message")?.value === "Half a sen");
});

test("a plan shows what landed, what works and what is blocked by what", async (t) => {
  const lab = new Lab(t);
  lab.commit({ "steps.md": "## Task 1: One\nA\n## Task 2: Two\nB\n## Task 3: Three\nC\n" });
  lab.agent("claude", FIX, `await go; say '{"question": "Which?"}'`);
  lab.start("batch", "steps.md", "--verify-cmd", "grep -qx 42 answer.txt");
  const { page } = await open(t, lab);
  await page.locator("#plans-steps").press("Enter");
  const shows = (/** @type {string} */ states) =>
    page.waitForFunction((it) => new RegExp(it).test([...document.querySelectorAll("#graph .state")].map((it) => it.textContent).join()), states);
  await shows("^landed,working,");
  lab.mark("go");
  await shows("^landed,wait.*,blocked by 2$");
  assert.equal(lab.git("show", "loope/steps:answer.txt"), "42");
  assert.equal(await page.locator("#graph path").count(), 2);
  await isSound(page);
});

test("a loop's page has every tick, whole numbers and its whole goal", async (t) => {
  const lab = new Lab(t);
  const goal = `${"Raise the score ".repeat(8)}to the sky`;
  lab.agent("claude", "put score 3204.1875; say Done.", "put score none; say Done.");
  lab.agent("codex", `say '{"verdict": "pass", "decision": "continue", "next": "More."}'`);
  lab.loope("loop", "create", "up", "--goal", goal, "--score-cmd", "cat score || echo 3204.125");
  lab.loope("loop", "tick", "up");
  await lab.exit("loop", "tick", "up");
  const { page, go } = await open(t, lab);
  for (const words of ["loope/loop", "idle", "claude"]) {
    await go(`/?q=${words}`);
    assert.equal(await page.locator("#loops-up").count(), 1, words);
  }
  await go("/loops/up?file=tick0-gone.diff");
  assert.match(await page.locator("#detail").innerText(), /no longer kept/);
  assert.ok((await page.locator("#goal").textContent()).includes(goal));
  assert.equal(await page.locator(".chart .unscored").count(), 1);
  const labels = await page.locator(".chart .score").evaluateAll((all) => all.map((it) => [it.textContent, it.getBBox().x >= 0]));
  assert.deepEqual(labels, [["3204.1250", true], ["3204.1562", true], ["3204.1875", true]]);
  await isSound(page);
});

test("a loop that rests, fails or cannot be read says so", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", "fail Broken", FIX);
  lab.loope("loop", "create", "bad", "--goal", TASK, "--verify-cmd", "true", "--max-iterations", "1");
  await lab.exit("loop", "run", "bad");
  lab.agent("codex", `say '{"verdict": "pass", "decision": "continue", "next": "More."}'`);
  lab.loope("loop", "create", "red", "--goal", TASK, "--verify-cmd", "grep 41 answer.txt", "--max-iterations", "1");
  await lab.exit("loop", "run", "red");
  lab.loope("loop", "create", "slow", "--goal", TASK, "--verify-cmd", "true", "--interval", "1h");
  lab.start("loop", "run", "slow");
  const { page } = await open(t, lab);
  await page.locator("#column-stopped #loops-bad", { hasText: "every tick failed" }).waitFor();
  await page.locator("#column-stopped #loops-red", { hasText: "nothing kept" }).waitFor();
  await page.locator("#loops-slow", { hasText: "resting until" }).waitFor();
  await isSound(page);
  fs.appendFileSync(`${lab.dir}/.loope/loops/bad/loop.json`, ",");
  await page.locator("#loops-bad", { hasText: "loop.json" }).waitFor();
});

test("Back keeps a column's scroll, and without a server the buttons are off", async (t) => {
  const lab = new Lab(t);
  await lab.run(TASK);
  lab.copy(15, {});
  const { page, server } = await open(t, lab, { height: 400 });
  await page.locator("#runs-0002-copy").focus();
  await page.evaluate(() => (document.getElementById("cards-done").scrollTop = 300));
  await page.keyboard.press("Enter");
  await page.waitForURL("**/runs/**");
  await page.goBack();
  await page.waitForFunction(() => document.getElementById("cards-done")?.scrollTop === 300);
  await page.locator(`#runs-${lab.ids()[0]}`).press("Enter");
  await page.waitForURL("**/runs/**");
  await lab.end(server, "SIGINT");
  await page.locator("#offline", { hasText: "loope serve" }).waitFor();
  assert.equal(await page.locator("main").getByRole("button", { disabled: false }).count(), 0);
  await isSound(page);
});

test("a long column counts all its runs, and leads to those that it does not show", async (t) => {
  const lab = new Lab(t);
  await lab.run(TASK);
  lab.copy(52, {});
  const { page } = await open(t, lab);
  assert.deepEqual([await page.locator("#column-done .count").innerText(), await page.locator(".card").count()], ["53", 50]);
  await page.getByRole("link", { name: "3 more" }).press("Enter");
  await page.locator(".card").nth(52).waitFor();
});

test("a fact says as of when, is removed once and by name, and comes back", async (t) => {
  const lab = new Lab(t);
  lab.commit({ Makefile: "run:\n\tgo run main.go\n" });
  lab.loope("knowledge", "add", "The run target calls go run", "--file", "Makefile", "--contains", "go run main.go");
  lab.loope("knowledge", "add", "Listing shows the answer file", "--command", "ls answer.txt");
  const facts = () => lab.loope("knowledge", "list");
  const { page, go } = await open(t, lab);
  await go("/knowledge");
  assert.match(await page.locator("#facts li").first().innerText(), /\d{4}-\d\d-\d\d/);
  await page.getByRole("button").first().dblclick({ delay: 100 });
  await says(page, "Removed “Listing shows");
  await page.locator("#removed").waitFor();
  assert.deepEqual([facts().includes("Listing"), facts().includes("calls go run")], [false, true]);
  await isSound(page);
  await press(page, /^Undo/);
  await waitFor("it is back", () => facts().includes("Listing"));
  await press(page, /^Remove: The run/);
  await page.waitForFunction(() => document.activeElement.ariaLabel === "Undo: The run target calls go run");
});
