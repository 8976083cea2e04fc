// Runs in every frame before the page's own scripts.
(() => {
  // These belong to the tab, which earlier pages have used.
  if (window === top && !opener && origin !== "null") {
    sessionStorage.clear();
    window.name = "";
  }

  // A page must ask for the same URLs in each round, so its random numbers are the same each time.
  let state = 0x2f6e2b1;
  Math.random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;

  // Short timers are counted, since an application may wait for one before it shows anything.
  const timers = new Set(), {setTimeout: set, clearTimeout: clear} = window;
  window.setTimeout = (work, delay, ...rest) => {
    const id = set(work, delay, ...rest);
    if (!(delay > 2000)) {
      timers.add(id);
      set(() => timers.delete(id), delay);
    }
    return id;
  };
  window.clearTimeout = id => { timers.delete(id); clear(id); };

  const longestLine = () => {
    const lines = (document.body?.innerText ?? "").split("\n", 20000);
    return lines.reduce((best, line) => line.length > best.length ? line : best, "").slice(0, 2000);
  };

  const progress = () => ({
    size: `${document.readyState} ${document.getElementsByTagName("*").length} ${document.body?.textContent.length}`,
    isLoaded: document.readyState === "complete",
    hasTimers: timers.size > 0,
    hasText: longestLine().length >= 80,
  });

  // A copy of the DOM as it is shown: shadow trees in place, and no code. An inert document loads and runs nothing.
  const snapshot = ([mostCharacters, destinations]) => {
    const inert = document.implementation.createHTMLDocument("");
    const copy = node => {
      const name = node.localName, isCode = name === "script" && node.type !== "application/ld+json";
      if (isCode || ["noscript", "template", "base"].includes(name) || node.nodeType === Node.COMMENT_NODE) return "";
      const twin = inert.importNode(node, false), slotted = name === "slot" ? node.assignedNodes?.() : null;
      for (const child of slotted?.length ? slotted : (node.shadowRoot ?? node).childNodes) twin.append(copy(child));
      return twin;
    };
    const root = copy(document.documentElement);
    const made = (name, href) => Object.assign(inert.createElement(name), {href});
    (root.querySelector("head") ?? root).prepend(made("base", document.baseURI));
    for (const href of destinations) (root.querySelector("body") ?? root).append(made("a", href));
    return {html: `<!doctype html>${root.outerHTML}`.slice(0, mostCharacters).toWellFormed(), longestLine: longestLine().toWellFormed()};
  };

  Object.defineProperty(window, "__tldcrawl", {value: Object.freeze({progress, snapshot})});
})();
