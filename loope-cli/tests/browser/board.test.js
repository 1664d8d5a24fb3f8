// The board in a real browser: `cargo build -p loope-cli`, then here `npm install && npm test`.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { FIX, Lab, waitFor } from "./lab.js";
import { open, openRun, press } from "./reader.js";

/** @typedef {import("node:test").TestContext} Test */

/** What the board's script would be without its care for the reader. */
const NAIVE_SCRIPT = `setInterval(async () => {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  document.getElementById("main").innerHTML = page.getElementById("main").innerHTML;
}, 500);`;

/** @param {Test} t */
async function waitingAtItsDesign(t) {
  const lab = new Lab(t);
  lab.agent("claude", "say 'Write 42.'", `await go; ${FIX}`);
  assert.equal(await lab.run("--approve", "design", "Make the answer 42"), 3);
  const board = await open(t, lab);
  await openRun(board.page);
  return { lab, ...board };
}

test("the board renders, and follows a run that is started elsewhere", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", `think 'Reading the test.'; await go; ${FIX}`);
  const { page, errors } = await open(t, lab);
  assert.match(await page.locator("#welcome").innerText(), /loope run/);
  const ended = lab.run("Make the answer 42");
  await page.locator("#column-implement .card", { hasText: "Reading the test." }).focus();
  const columns = await page.locator(".column").evaluateAll((all) => all.map((it) => it.ariaLabel));
  assert.deepEqual(columns, ["Design", "Implement", "Check", "Review", "Needs you", "Done", "Stopped"]);
  lab.mark("go");
  assert.equal(await ended, 0);
  assert.match(await page.locator("#column-done .card").innerText(), /Make the answer 42[^]*codex[^]*\$0\.25/);
  // The focus has moved with the card.
  await page.keyboard.press("Enter");
  assert.match(await page.locator("#evidence").innerText(), /grep -qx 42 answer.txt exit 0/);
  assert.equal(await page.locator(".diff .added").innerText(), "+42");
  assert.deepEqual(errors, []);
});

/**
 * Scrolls everything, and lets a new card arrive at the top of a column.
 * @param {Test} t
 * @param {string} [script]
 */
async function scrollSurvives(t, script) {
  const lab = new Lab(t);
  await lab.run("Make the answer 42");
  lab.copy(15, {});
  lab.copy(15, { phase: "stopped", stop_reason: "stalled" });
  lab.copy(15, { phase: "needs_you", stop_reason: "awaiting_approval" });
  const { page } = await open(t, lab, { width: 620, height: 300, script });
  await page.evaluate(async () => {
    document.querySelectorAll(".cards").forEach((cards, nth) => (cards.scrollTop = 100 * nth));
    document.getElementById("board").scrollLeft = 110;
    scrollTo(0, 40);
    await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
  });
  const positions = () =>
    page.evaluate(() => ({
      page: scrollY,
      sideways: document.getElementById("board").scrollLeft,
      needsYou: document.getElementById("cards-needs_you").scrollTop,
      stopped: document.getElementById("cards-stopped").scrollTop,
      // This column grows above the reader, who goes on seeing the same cards.
      done: Math.round(document.getElementById("runs-0012-copy").getBoundingClientRect().top),
    }));
  const before = await positions();
  assert.deepEqual(before, { ...before, page: 40, sideways: 110, needsYou: 400, stopped: 600 });
  await lab.run("Arrive later");
  await page.locator("#column-done .card", { hasText: "Arrive later" }).waitFor({ state: "attached" });
  assert.deepEqual(await positions(), before, "the scroll positions moved");
}

test("every scroll position survives an update", (t) => scrollSurvives(t));

test("that test fails when the page is replaced naively", (t) =>
  assert.rejects(scrollSurvives(t, NAIVE_SCRIPT), /the scroll positions moved/));

test("selected text stays until it is let go", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", `think 'Reading the test.'; await go; ${FIX}`);
  const { page } = await open(t, lab);
  const ended = lab.run("Make the answer 42");
  await page.locator(".activity", { hasText: "Reading the test." }).evaluate((it) => {
    getSelection().setBaseAndExtent(it.firstChild, 0, it.firstChild, 7);
  });
  lab.mark("go");
  await ended;
  await page.locator("#column-done .card").waitFor();
  assert.equal(await page.evaluate(() => String(getSelection())), "Reading");
  await page.evaluate(() => getSelection().removeAllRanges());
  await page.getByText("Checked and reviewed").waitFor();
});

test("a step's activity is live, and stays with its reader when the run moves on", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", `for n in $(seq 60); do think "Line $n."; done; await more; think Later.; await go; ${FIX}`);
  const { page } = await open(t, lab);
  const ended = lab.run("Make the answer 42");
  await openRun(page);
  const line = page.getByText("Line 30.");
  await line.evaluate((it) => it.scrollIntoView({ block: "center" }));
  const before = await line.boundingBox();
  lab.mark("more");
  await page.locator(".events").getByText("Later.").waitFor();
  lab.mark("go");
  await ended;
  await page.locator(".outcome", { hasText: "Converged" }).waitFor();
  assert.equal(await line.count(), 1);
  assert.ok(Math.abs((await line.boundingBox()).y - before.y) <= 1);
});

test("half-typed text survives an update, and a contract changed meanwhile is not overwritten", async (t) => {
  const { lab, page } = await waitingAtItsDesign(t);
  await page.locator("#message").fill("Half a sen");
  await page.locator("#contract").fill("My version");
  await page.keyboard.press("Shift+ArrowLeft");
  fs.writeFileSync(lab.file("design-contract.md"), "Their version\n");
  await page.locator("#detail", { hasText: "Their version" }).waitFor();
  const typing = () => ["id", "value", "selectionStart", "selectionEnd"].map((key) => document.activeElement[key]);
  assert.deepEqual(await page.evaluate(typing), ["contract", "My version", 9, 10]);

  for (const button of ["Save the contract", "Approve"]) {
    await press(page, button);
    await page.locator("#toast", { hasText: "was not overwritten" }).click();
  }
  assert.equal(fs.readFileSync(lab.file("design-contract.md"), "utf8"), "Their version\n");
  assert.equal(lab.record().stop_reason, "awaiting_approval");
  assert.equal(await page.locator("#message").inputValue(), "Half a sen");

  await press(page, "Discard my edits");
  await page.waitForFunction(() => document.getElementById("contract").value === "Their version\n");
  await page.locator("#contract").fill("Our version");
  await press(page, "Save the contract");
  await page.locator("#detail", { hasText: "Our version" }).waitFor();
});

for (const stopsServer of [false, true]) {
  test(`an edited contract and an approval carry a run to the end${stopsServer ? ", without the server" : ""}`, async (t) => {
    const { lab, page, server } = await waitingAtItsDesign(t);
    assert.equal((await page.locator("#contract").inputValue()).trim(), "Write 42.");
    await page.locator("#contract").fill("Write 42,\nand nothing else.");
    await page.locator("#message").fill("Be brief.");
    await press(page, "Approve");
    await page.getByRole("button", { name: "Stop" }).waitFor();
    assert.equal(await page.locator("#approval").count(), 0);
    if (stopsServer) await lab.end(server, "SIGINT");
    lab.mark("go");
    await waitFor("the run ends", () => Boolean(lab.record().stop_reason));
    assert.equal(lab.record().stop_reason, "converged");
    const prompt = lab.prompt("claude", 2);
    assert.match(prompt, /Write 42,\nand nothing else\.[^]*Be brief\./);
    await page.getByText(stopsServer ? "Not connected" : "Converged", { exact: true }).waitFor();
  });
}

test("markup in a requirement, contract, finding or diff is inert", async (t) => {
  const markup = (/** @type {string} */ where) => `"></textarea><img src=x onerror=window.ran=1><b id=bold>${where}`;
  const lab = new Lab(t);
  lab.agent("claude", `say '${markup("contract")}'`, `put answer.txt 42; put page.html '${markup("diff")}'; say '${markup("result")}'`);
  const finding = { text: markup("finding"), file: markup("file"), severity: "note" };
  lab.agent("codex", `say '${JSON.stringify({ verdict: "pass", findings: [finding] })}'`);
  const { page, errors } = await open(t, lab);
  assert.equal(await lab.run("--design", "--approve", "result", markup("title")), 3);
  const isText = async (/** @type {string} */ selector, /** @type {string} */ where) => {
    await page.locator(selector, { hasText: markup(where) }).waitFor({ state: "attached" });
    assert.equal(await page.locator("img, #bold").count(), 0);
    assert.equal(await page.evaluate(() => "ran" in window), false);
  };
  await isText("#column-needs_you .title", "title");
  await openRun(page);
  await isText("h1", "title");
  await isText("#contract", "contract");
  await isText("#findings", "finding");
  await isText("#findings", "file");
  await isText(".diff", "diff");
  await page.locator("#step-2").click();
  await page.locator("#tab-activity").click();
  await isText(".events", "result");
  await page.locator("#search").fill(markup("search"));
  await page.keyboard.press("Enter");
  await isText(".notes", "search");
  assert.deepEqual(errors, []);
});

test("a request without the token, with a foreign Host, or from another origin is refused", async (t) => {
  const { lab, page, url } = await waitingAtItsDesign(t);
  const approve = await page.locator("#answer").evaluate((form) => form.action);
  const seen = await page.locator("[name=seen]").inputValue();
  assert.equal((await page.goto(url.origin)).status(), 403);
  // Chromium itself takes this name to loopback, as a rebinding attack would.
  assert.equal((await page.goto(url.href.replace("127.0.0.1", "other.localhost"))).status(), 403);

  const other = http.createServer((_, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<form method=post action="${approve}"><input name=seen value=${seen}><button>Go</button></form>
      <iframe src="${url}"></iframe>`);
  });
  await once(other.listen(0, "127.0.0.1"), "listening");
  t.after(() => other.close().closeAllConnections());
  await page.goto(`http://127.0.0.1:${other.address().port}/`);
  assert.equal(await page.frameLocator("iframe").locator(".brand").count(), 0);
  assert.equal(await page.evaluate((address) => fetch(address).then(() => "read", () => "refused"), url.href), "refused");
  const [response] = await Promise.all([page.waitForResponse(approve), page.getByText("Go").click()]);
  assert.equal(response.status(), 403);
  assert.equal(lab.record().stop_reason, "awaiting_approval");
});
