// Each button does what it says, and says what happened.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { FIX, Lab, waitFor } from "./lab.js";
import { button, isSound, open, openRun, press, says } from "./reader.js";

const TASK = "Make the answer 42";
const REQUEST = "https://example.test/acme/shop/pull/7";
const ask = (/** @type {string} */ question) => `say '${JSON.stringify({ question })}'`;

for (const width of [420, 1280]) {
  test(`a run is started, told, followed up, pushed and landed, at ${width} px`, async (t) => {
    const lab = new Lab(t);
    lab.git("clone", "-q", "--bare", ".", "../remote.git");
    lab.git("remote", "add", "origin", "../remote.git");
    lab.git("fetch", "-q");
    lab.agent("claude", `await go; ${FIX}`, "put told.txt 1; say Done.", "put more.txt 1; say Done.");
    const { page } = await open(t, lab, { width });
    await page.getByRole("link", { name: "New run" }).press("Enter");
    await page.locator("#message").fill(`--${TASK}`);
    await isSound(page);
    await page.locator("#message").press("Tab");
    await page.keyboard.type("grep -qx 42 answer.txt");
    await page.keyboard.press("Enter");
    await page.waitForURL("**/runs/**");
    await waitFor("the turn has begun", () => fs.existsSync(`${lab.root}/state/claude.1/prompt`));
    await page.locator("#message").fill("Mind the newline.");
    await isSound(page);
    await press(page, "Tell");
    await says(page, "Told.");
    lab.mark("go");
    await button(page, "Follow up").waitFor();
    assert.deepEqual([lab.record().requirement, lab.record().checked], [`--${TASK}`, true]);
    assert.match(lab.prompt("claude", 2), /Mind the newline/);

    await page.locator("#message").fill("One more thing");
    await press(page, "Follow up");
    await page.waitForURL("**/runs/0002-*");
    lab.program("gh", "echo Log in first. >&2; exit 4");
    await press(page, "Push, and open a pull request");
    await says(page, /is pushed to origin.*Log in first/);
    lab.program("gh", `case $2 in list) echo '[]' ;; create) echo ${REQUEST} ;; esac`);
    await press(page, "Push, and open a pull request");
    await says(page, /^Pushed /);
    await page.getByRole("link", { name: REQUEST }).waitFor();
    const { after, pull_request: pushed } = lab.record(lab.ids()[1]);
    assert.equal(pushed.url, REQUEST);
    assert.deepEqual([after, lab.git("-C", "../remote.git", "show", `${pushed.branch}:more.txt`)], [lab.ids()[0], "1"]);
    await isSound(page);
    await press(page, "Land on main");
    await says(page, "Landed on main.");
    assert.deepEqual([lab.git("show", "main:more.txt"), lab.record().landed.branch], ["1", "main"]);
    await page.getByRole("link", { name: "Board" }).press("Enter");
    await page.locator(".card", { hasText: "On main" }).first().waitFor();
  });
}

test("Resume raises the limit that was reached, or says that it did not", async (t) => {
  const lab = new Lab(t);
  assert.equal(await lab.run("--max-cost", "0.1", TASK), 1);
  const { page } = await open(t, lab);
  await openRun(page);
  await isSound(page);
  await page.locator("#raise-max-cost").fill("0.2");
  await press(page, "Resume");
  await page.locator("#toast.bad").waitFor();
  assert.equal(lab.record().converged, false);
  await page.evaluate(() => document.getElementById("resume").reset());
  await press(page, "Resume");
  await waitFor("it converges", () => lab.record().converged);
});

test("a double click on Stop or Resume is one action", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", "hang");
  const ended = lab.run(TASK);
  const { page } = await open(t, lab);
  await openRun(page);
  let posts = 0;
  page.on("request", (request) => request.method() === "POST" && posts++);
  await button(page, "Stop").dblclick();
  assert.equal(await ended, 130);
  await button(page, "Resume").dblclick();
  await button(page, "Stop").waitFor();
  assert.deepEqual([posts, lab.record().stop_reason], [2, null]);
});

test("an answer goes to the question that is shown, and ending asks first", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", ask("First?"), ask("Second?"), ask("Third?"));
  await lab.run(TASK);
  const { page } = await open(t, lab);
  await openRun(page);
  await page.locator("#message").fill("Blue.");
  await lab.exit("approve", "--message", "Elsewhere.");
  await page.locator("#approval", { hasText: "Second?" }).waitFor();
  await isSound(page);
  await press(page, "Answer and go on");
  await page.locator("#approval", { hasText: "Third?" }).waitFor();
  assert.match(lab.prompt("claude", 3), /Blue\./);

  page.once("dialog", (dialog) => dialog.dismiss());
  await press(page, "End the run");
  assert.equal(lab.record().stop_reason, "awaiting_approval");
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "End the run");
  await waitFor("it has ended", () => lab.record().stop_reason === "rejected");
});

test("a supplied contract reaches the agent, and Approve goes when someone else has approved", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", FIX, "put why.txt x; say Done.");
  await lab.run("--approve", "result", TASK);
  const { page } = await open(t, lab);
  await openRun(page);
  await press(page, "Send back");
  await says(page, "nothing was done");
  await page.getByText("Supply a design contract").press("Enter");
  await page.locator("#contract").fill("My contract.");
  await page.locator("#message").fill("Say why.");
  await press(page, "Approve");
  await says(page, "no agent would see");
  assert.equal(fs.existsSync(lab.file("design-contract.md")), false);
  await press(page, "Send back");
  await says(page, "Sent back.");
  await waitFor("it waits again", () => lab.record().stop_reason === "awaiting_approval");
  assert.match(lab.prompt("claude", 2), /My contract\.[^]*Say why\./);
  await page.locator("#answer #message").fill("Unsent.");
  lab.loope("approve");
  await page.locator("#approval").waitFor({ state: "detached" });
  await page.locator("#follow-up").waitFor();
  assert.equal(await page.locator("#message").inputValue(), "Unsent.");
});

test("a landing that takes its time shows on the page of its run", async (t) => {
  const lab = new Lab(t);
  lab.loope("run", "--verify-cmd", `test ! -e later || until [ -e ${lab.root}/state/go ]; do sleep 0.1; done; grep 42 answer.txt`, TASK);
  lab.commit({ later: "1" });
  const { page } = await open(t, lab);
  await openRun(page);
  await press(page, "Land on main");
  await says(page, "not landed yet");
  await page.locator("#landing", { hasText: "being proven" }).waitFor();
  assert.equal(await page.locator("#land").count(), 0);
  lab.mark("go");
  await waitFor("it has landed", () => lab.record().landed?.branch === "main");
});

test("a hint grants a stalled run another turn", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", `put answer.txt 40; grep -q 'Try 42' "$prompt" && put answer.txt 42; say Done.`);
  await lab.run(TASK);
  assert.equal(lab.record().stop_reason, "stalled");
  const { page } = await open(t, lab);
  await openRun(page);
  await page.locator("#message").fill("Try 42.");
  await press(page, "Resume with this");
  await waitFor("it converges", () => lab.record().converged);
});

test("a loop says that its setup failed, and that it is still paused", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", ask("Which?"));
  lab.loope("loop", "create", "asks", "--goal", TASK, "--verify-cmd", "true");
  await lab.exit("loop", "tick", "asks");
  lab.loope("loop", "pause", "asks");
  lab.commit({ "loope.toml": "[workspace]\nsetup = 'echo no compiler; false'\n" });
  lab.loope("loop", "create", "broken", "--goal", TASK, "--verify-cmd", "true");
  const { page, go } = await open(t, lab);
  await go("/loops/broken");
  await press(page, "Run");
  await page.locator("#toast.bad, #late", { hasText: "setup" }).first().waitFor();
  await go("/loops/asks");
  await page.locator("#message").fill("That one.");
  await press(page, "Answer, and stay paused");
  await says(page, "still paused");
  const { status, question } = JSON.parse(lab.loope("loop", "status", "asks", "--json"));
  assert.deepEqual([status, question], ["paused", null]);
});
