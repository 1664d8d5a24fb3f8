// What a person does with the board, and what must hold on every page.

import assert from "node:assert/strict";
import { after } from "node:test";
import axe from "axe-core";
import { PATIENCE_MS, launch } from "./lab.js";

/** @typedef {import("playwright-core").Page} Page */

const browser = await launch();
after(() => browser.close());

/**
 * @param {import("node:test").TestContext} t
 * @param {import("./lab.js").Lab} lab
 * @param {{ width?: number, height?: number, script?: string }} options
 */
export async function open(t, lab, { width = 1280, height = 700, script } = {}) {
  const { server, url } = await lab.serve();
  const page = await browser.newPage({ viewport: { width, height } });
  t.after(() => page.close());
  page.setDefaultTimeout(PATIENCE_MS);
  /** @type {string[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  if (script) await page.route("**/board.js?*", (route) => route.fulfill({ contentType: "text/javascript", body: script }));
  await page.goto(url.href);
  /** @param {string} path */
  const go = (path) => page.goto(`${url.origin}${path}${path.includes("?") ? "&" : "?"}${url.searchParams}`);
  return { page, server, url, errors, go };
}

/** @param {Page} page */
export async function openRun(page) {
  await page.locator(".card").first().press("Enter");
  await page.waitForURL("**/runs/**");
}

/**
 * @param {Page} page
 * @param {string | RegExp} name
 */
export const button = (page, name) => page.getByRole("button", { name, exact: true, disabled: false });

/**
 * By keyboard.
 * @param {Page} page
 * @param {string | RegExp} name
 */
export const press = (page, name) => button(page, name).press("Enter");

/**
 * Waits until the board has said `words`.
 * @param {Page} page
 * @param {string | RegExp} words
 */
export const says = (page, words) => page.locator("#toast", { hasText: words }).waitFor();

/**
 * At both widths and in both themes: nothing sticks out or is cut, and axe finds nothing serious.
 * @param {Page} page
 */
export async function isSound(page) {
  const before = page.viewportSize();
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [[420, "dark"], [1280, "light"]]) {
    await page.setViewportSize({ width, height: 700 });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const faults = await page.evaluate(async () => {
      const { violations } = await window.axe.run({ preload: false, resultTypes: ["violations"] });
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      const isCut = (/** @type {Element} */ it) =>
        it.scrollWidth > it.clientWidth + 1 || it.getBoundingClientRect().right > it.parentElement.getBoundingClientRect().right + 1;
      return [
        ...serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
        ...[...document.querySelectorAll(".badge")].filter(isCut).map((it) => `cut: ${it.textContent}`),
        ...(document.documentElement.scrollWidth > innerWidth ? ["wider than the window"] : []),
      ];
    });
    assert.deepEqual(faults, [], `${page.url()} at ${width} px`);
  }
  await page.setViewportSize(before);
}
