// Several tries at one requirement, as the board shows them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { FIX, Lab } from "./lab.js";
import { button, isSound, open, openRun, press } from "./reader.js";

const TASK = "Make the answer 42";

test("a stuck run starts afresh, and its page then leads to the winner", async (t) => {
  const lab = new Lab(t);
  lab.agent("claude", "put answer.txt 40; say Done.", FIX);
  assert.equal(await lab.run("--max-iters", "1", TASK), 1);
  const { page } = await open(t, lab);
  await openRun(page);
  await isSound(page);
  await press(page, "Start afresh");
  await page.locator("#why", { hasText: "Run 2 wins: it is the first that converged" }).waitFor();
  assert.equal(await page.locator("#toast.bad").count(), 0);
  assert.equal(await button(page, "Start afresh").count(), 0);
  await page.locator("#candidates .card", { hasText: "Chosen" }).press("Enter");
  await press(page, "Land on main");
  await page.locator("#toast", { hasText: "Landed on main." }).waitFor();
  assert.equal(lab.git("show", "main:answer.txt"), "42");
});

for (const width of [420, 1280]) {
  test(`candidates stand side by side, with the test that tells them apart, at ${width} px`, async (t) => {
    const lab = new Lab(t);
    lab.commit({ "test.sh": 'for test in tests/*.sh; do [ ! -e "$test" ] || sh "$test" || exit 1; done\n' });
    const answers = (/** @type {number} */ answer) =>
      `put answer.txt ${answer}; put 'tests/<b>test_answer.sh' 'grep -qx ${answer} answer.txt'; say Done.`;
    lab.agent("claude", answers(42), answers(43));
    assert.equal(await lab.exit("run", "--verify-cmd", "sh test.sh", "--best-of", "2", TASK), 0);
    const { page } = await open(t, lab, { width });
    await page.locator(".card .badge", { hasText: "not chosen" }).waitFor();
    await openRun(page);
    const cards = page.locator("#candidates .card");
    const [first, second] = [await cards.nth(0).boundingBox(), await cards.nth(1).boundingBox()];
    assert.equal(first.y === second.y, width > 420);
    assert.match(await page.locator("#disagreements").innerText(), /<b>test_answer\.sh passes on 1, and fails on 2/);
    await isSound(page);
  });
}
