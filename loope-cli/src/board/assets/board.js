// Keeps the page up to date without disturbing its reader. It fetches the same address again and
// changes only the nodes that differ, so scroll positions, focus and typed text live on in place.

const REFRESH_MS = 1000;
const TOAST_MS = 3000;

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Forms with text that is not sent yet. No update touches them.
 * @type {Set<HTMLFormElement>} */
const edited = new Set();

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
  } else if (node instanceof HTMLFormElement && edited.has(node)) {
    shown = "";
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
    const holdsEdits = [...edited].some((form) => node.contains(form));
    if (!wanted.has(node) && !holdsEdits) node.remove();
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
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  const moved = selection?.anchorNode !== anchorNode || selection?.focusNode !== focusNode;
  if (hadSelection && moved && anchorNode?.isConnected && focusNode?.isConnected) {
    selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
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
  form.ariaBusy = "true";
  const response = await fetch(action, { method: "POST", body }).catch(() => null);
  form.ariaBusy = null;
  say((await response?.text()) ?? "The board's server does not answer.", response?.ok ?? false);
  if (!response?.ok) return;
  edited.delete(form);
  await showChoice();
  form.reset();
  // Saving one field does not send another.
  const kept = form.elements.namedItem(button?.dataset.keep ?? "");
  if (kept instanceof HTMLTextAreaElement && body.get(kept.name)) {
    kept.value = body.get(kept.name) ?? "";
    edited.add(form);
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
  const form = target instanceof Element && target.closest("main form");
  if (form instanceof HTMLFormElement) edited.add(form);
});

document.addEventListener("reset", ({ target }) => {
  if (target instanceof HTMLFormElement) edited.delete(target);
  shown = "";
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (!form.ariaBusy) void send(form, event.submitter);
});

// Choosing a step or a file changes one panel, and leaves the rest of the page as it is.
document.addEventListener("click", (event) => {
  if (event.target === byId("toast")) byId("toast").hidden = true;
  const link = event.target instanceof Element && event.target.closest("a[data-stay]");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  void showChoice().then(() => byId("detail").firstElementChild?.scrollIntoView({ block: "nearest" }));
});

// A narrow window opens at what is waiting.
const waiting = document.querySelector("#column-needs_you:not(.vacant)");
if (waiting && waiting.getBoundingClientRect().right > innerWidth) {
  byId("board").scrollLeft = left(waiting) - left(byId("column-design"));
}

addEventListener("popstate", () => void showChoice());
setTimeout(keepRefreshing, REFRESH_MS);
