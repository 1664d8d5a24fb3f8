// Keeps the page up to date without disturbing its reader. It fetches the same address again and
// changes only the nodes that differ, so scroll positions, focus and typed text live on in place.

const REFRESH_MS = 1000;
const TOAST_MS = 5000;
/** Longer than between the clicks of a double click. */
const SETTLE_MS = 600;

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} name
 * @returns {any} What this tab has kept for this page.
 */
const recall = (name) => JSON.parse(sessionStorage.getItem(`${name} ${location.pathname}`) ?? "{}");

/**
 * @param {string} name
 * @param {object} value
 */
const remember = (name, value) => sessionStorage.setItem(`${name} ${location.pathname}`, JSON.stringify(value));

/** Text that is not sent yet, by its field's id. It outlasts updates, reloads and other pages.
 * @type {Record<string, string>} */
const drafts = recall("drafts");

/** While an action is on its way and for a moment after, since another button may take its place. */
let isActing = false;

/** Text that the reader had selected when the update began. It changes once they let go.
 * @type {Set<Node>} */
let selected = new Set();

/** The markup that the page was last patched to. Empty while a change is held back. */
let shown = "";
/** Counts refreshes, so that a slow answer cannot undo a newer one. */
let latest = 0;
/** How many of the reader's choices are on their way. */
let choosing = 0;
let toastTimer = 0;

/**
 * Whether `next` is a newer version of `node`.
 * @param {Node} node
 * @param {Node} next
 * @returns {boolean}
 */
function corresponds(node, next) {
  if (node.nodeName !== next.nodeName) return false;
  return !(node instanceof Element) || node.id === /** @type {Element} */ (next).id;
}

/**
 * @param {Element} element
 * @param {Element} next
 */
function patchAttributes(element, next) {
  // Whether a section is open is the reader's choice.
  const ours = (/** @type {string} */ name) => name !== "open";
  for (const name of element.getAttributeNames().filter(ours)) {
    if (!next.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (ours(name) && element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

/**
 * @param {Node} node
 * @param {Node} next
 */
function patch(node, next) {
  if (node instanceof Text) {
    const text = next.nodeValue ?? "";
    if (text === node.data) return;
    if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
    else if (selected.has(node)) shown = "";
    else node.data = text;
  } else if (node instanceof Element && next instanceof Element) {
    patchAttributes(node, next);
    patchChildren(node, next);
  }
}

/** The elements with an id, as they were when the update began. A card keeps its node when it
 * moves to another column.
 * @type {Map<string, Element>} */
let known = new Map();

/**
 * @param {Element} parent
 * @param {Element} next
 */
function patchChildren(parent, next) {
  const spare = [...parent.childNodes].filter((node) => !(node instanceof Element && node.id));
  let taken = 0;
  const pairs = [...next.childNodes].map((child) => {
    const old = child instanceof Element && child.id ? known.get(child.id) : spare[taken++];
    return { node: old && corresponds(old, child) ? old : child.cloneNode(false), child };
  });
  const wanted = new Set(pairs.map(({ node }) => node));
  for (const node of [...parent.childNodes]) {
    if (!wanted.has(node)) node.remove();
  }
  let place = parent.firstChild;
  for (const { node, child } of pairs) {
    while (place && !wanted.has(place)) place = place.nextSibling;
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
    patch(node, child);
  }
}

/**
 * @param {Selection | null} selection
 * @returns {Set<Node>}
 */
function textsIn(selection) {
  const texts = new Set();
  if (!selection || selection.isCollapsed) return texts;
  const range = selection.getRangeAt(0);
  const walker = document.createTreeWalker(range.commonAncestorContainer, NodeFilter.SHOW_TEXT);
  for (let node = /** @type {Node | null} */ (walker.root); node; node = walker.nextNode()) {
    if (range.intersectsNode(node)) texts.add(node);
  }
  return texts;
}

/**
 * Moving a node drops the focus and selection in it, so both are put back.
 * @param {Element} next
 */
function update(next) {
  const main = byId("main");
  const focused = document.activeElement;
  const selection = getSelection();
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = selection ?? {};
  const hadSelection = selection?.isCollapsed === false;
  selected = textsIn(selection);
  known = new Map([...main.querySelectorAll("[id]")].map((element) => [element.id, element]));
  patchChildren(main, next);
  showDrafts();
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  const moved = selection?.anchorNode !== anchorNode || selection?.focusNode !== focusNode;
  if (hadSelection && moved && anchorNode?.isConnected && focusNode?.isConnected) {
    selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
}

/** Puts the drafts into their fields. One whose field is gone is shown above the page. */
function showDrafts() {
  const leftover = [];
  for (const [id, text] of Object.entries(drafts)) {
    const field = document.getElementById(id);
    if (field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement) {
      if (field.value !== text) field.value = text;
    } else if (["message", "contract"].includes(id) && text.trim()) leftover.push(text);
  }
  byId("leftover").hidden = leftover.length === 0;
  if (byId("leftover-text").textContent !== leftover.join("\n\n")) byId("leftover-text").textContent = leftover.join("\n\n");
  remember("drafts", drafts);
}

function lockButtons() {
  const isLocked = isActing || !byId("offline").hidden;
  document.querySelectorAll("main button").forEach((button) => (button.ariaDisabled = isLocked ? "true" : null));
}

/** @returns {Promise<void>} */
async function refresh() {
  const turn = ++latest;
  const asked = location.search;
  const response = await fetch(location.href).catch(() => null);
  const markup = await response?.text().catch(() => undefined);
  pinWhatIsRead();
  if (turn !== latest || asked !== location.search) return;
  const page = markup === undefined || markup === shown ? null : new DOMParser().parseFromString(markup, "text/html");
  const main = page?.getElementById("main");
  byId("offline").hidden = markup !== undefined && (!page || Boolean(main));
  if (page && main && markup) {
    shown = markup;
    document.title = page.title;
    update(main);
  }
  lockButtons();
}

/** A page follows the latest step or tick until its reader gets into the file that it shows. */
function pinWhatIsRead() {
  const pin = document.querySelector("[data-pin]");
  const file = pin?.parentElement;
  if (!file || choosing) return;
  const isScrolledTo = scrollY > 0 && file.getBoundingClientRect().top < innerHeight;
  const isRead = isScrolledTo || file.contains(document.activeElement) || file.contains(getSelection()?.anchorNode ?? null);
  const address = new URL(pin.getAttribute("data-pin") ?? "", location.href);
  if (isRead && address.search !== location.search) history.replaceState(null, "", address.pathname + address.search);
}

/** Shows the effect of what the reader has just done.
 * @returns {Promise<void>} */
async function showChoice() {
  choosing++;
  await refresh().finally(() => choosing--);
}

/** @returns {Promise<void>} */
async function keepRefreshing() {
  try {
    if (!document.hidden && !choosing) await refresh();
  } finally {
    setTimeout(keepRefreshing, REFRESH_MS);
  }
}

/**
 * A refusal stays until it is clicked or the next action.
 * @param {string} text
 * @param {boolean} ok
 */
function say(text, ok) {
  const toast = byId("toast");
  Object.assign(toast, { textContent: text, className: ok ? "good" : "bad", hidden: false });
  clearTimeout(toastTimer);
  if (ok) toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @returns {Promise<void>}
 */
async function send(form, button) {
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  const action = button?.getAttribute("formaction") ?? form.action;
  const response = await fetch(action, { method: "POST", body }).catch(() => null);
  say((await response?.text().catch(() => null)) ?? "The board's server does not answer.", response?.ok ?? false);
  if (response?.ok) {
    // Saving one field does not send another.
    const kept = Object.entries(drafts).filter(([id]) => id === button?.dataset.keep);
    form.reset();
    Object.assign(drafts, Object.fromEntries(kept));
    showDrafts();
  }
  const next = response?.headers.get("content-location");
  if (next) return location.assign(next);
  await showChoice();
  if (button && !button.isConnected) {
    const then = document.getElementById(form.dataset.then ?? "")?.querySelector("button");
    (then ?? byId("main")).focus({ preventScroll: !then });
  }
}

/** @type {Record<string, (card: Element) => Element | null | undefined>} */
const NEIGHBOURS = {
  ArrowDown: (card) => card.nextElementSibling,
  ArrowUp: (card) => card.previousElementSibling,
  ArrowRight: (card) => firstCards().find((other) => left(other) > left(card)),
  ArrowLeft: (card) => firstCards().findLast((other) => left(other) < left(card)),
};
const firstCards = () => [...document.querySelectorAll(".card:first-child")];
const left = (/** @type {Element} */ element) => element.getBoundingClientRect().left;

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!(target instanceof Element) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") byId("toast").hidden = true;
  const wantsSearch = key === "/" && !target.matches("input, textarea");
  const next = wantsSearch ? byId("search") : target.matches(".card") && NEIGHBOURS[key]?.(target);
  if (next instanceof HTMLElement) {
    event.preventDefault();
    next.focus();
  }
});

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLTextAreaElement || target instanceof HTMLInputElement) || !target.closest("main")) return;
  drafts[target.id] = target.value;
  // An edit belongs to the version that it began from.
  const version = document.getElementById(target.dataset.with ?? "");
  if (version instanceof HTMLInputElement) drafts[version.id] ??= version.value;
  showDrafts();
});

document.addEventListener("reset", ({ target }) => {
  if (target instanceof HTMLFormElement) for (const { id } of target.elements) delete drafts[id];
  remember("drafts", drafts);
  shown = "";
});

byId("drop-leftover").addEventListener("click", () => {
  for (const id of Object.keys(drafts)) if (!document.getElementById(id)) delete drafts[id];
  showDrafts();
  byId("main").focus();
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (isActing || !byId("offline").hidden || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  const act = (/** @type {boolean} */ isOn) => {
    isActing = isOn;
    lockButtons();
  };
  act(true);
  void send(form, button).finally(() => setTimeout(act, SETTLE_MS, false));
});

// Choosing a step or a file changes one panel, and leaves the rest of the page as it is.
document.addEventListener("click", (event) => {
  if (event.target === byId("toast")) byId("toast").hidden = true;
  const link = event.target instanceof Element && event.target.closest("a[data-stay]");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  const file = link.hash.startsWith("#changed-") ? link.hash.slice(1) : "";
  void showChoice().then(() => {
    const part = document.getElementById(file) ?? byId("detail").firstElementChild;
    part?.scrollIntoView({ block: file || link.closest("#tests") ? "start" : "nearest" });
  });
});

// A narrow window opens at what is waiting.
const waiting = document.querySelector("#column-needs_you:not(.vacant)");
if (waiting && waiting.getBoundingClientRect().right > innerWidth) {
  byId("board").scrollLeft = left(waiting) - left(byId("board"));
}

// The browser brings back only the page's own scroll position.
const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
if (arrival?.type !== "navigate") {
  for (const [id, [x, y]] of Object.entries(recall("scrolled"))) document.getElementById(id)?.scrollTo(x, y);
}
addEventListener("pagehide", () => {
  const scrolled = [...document.querySelectorAll("#board, .cards")].map((it) => [it.id, [it.scrollLeft, it.scrollTop]]);
  remember("scrolled", Object.fromEntries(scrolled));
});

showDrafts();

addEventListener("popstate", () => void showChoice());
setTimeout(keepRefreshing, REFRESH_MS);
