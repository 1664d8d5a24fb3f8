// The board with the real claude, against the scripted model of `real.json`: `npm run test:real`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Lab, waitFor } from "./lab.js";
import { open, openRun, press, says } from "./reader.js";

test("a run of the real claude is resumed, sent back and approved", async (t) => {
  assert.ok(process.env.SCRIPTED_MODEL_LOG, "this runs only within with-real-agents");
  const lab = new Lab(t, true);
  const flags = ["--implementer", "claude", "--reviewer", "claude", "--approve", "result", "--max-iters", "1"];
  assert.equal(await lab.run(...flags, "Make the answer 42"), 1);
  const { page } = await open(t, lab);
  await openRun(page);
  await press(page, "Resume");
  await page.locator("#answer #message").fill("Say why.");
  await press(page, "Send back");
  await says(page, "Sent back.");
  await page.locator(".files", { hasText: "why.txt" }).waitFor();
  await press(page, "Approve");
  await waitFor("it converges", () => lab.record().converged);
  const result = (/** @type {string} */ file) => lab.git("show", `${lab.record().branch}:${file}`);
  assert.deepEqual([result("answer.txt"), result("why.txt")], ["42", "Because"]);
});
