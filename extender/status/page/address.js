// What the user is looking at is all in the address, after the "#", so a saved file has it too.
"use strict";

/** @param {string} key search, node, pod, view, sort, or a list's page */
function addressed(key) {
  return new URLSearchParams(location.hash.slice(1)).get(key) || "";
}

/**
 * The present address with some changes. An empty value removes its key.
 * @param {URLSearchParams} changes
 */
function addressWith(changes) {
  const address = new URLSearchParams(location.hash.slice(1));
  if (changes.has("node") || changes.has("pod")) {
    ["node", "pod"].forEach((key) => address.delete(key));
  }
  if (changes.has("search")) {
    [...address.keys()].filter((key) => key.endsWith("page")).forEach((key) => address.delete(key));
  }
  if (changes.has("sort")) {
    address.delete("page");
  }
  changes.forEach((value, key) => (value ? address.set(key, value) : address.delete(key)));
  return `#${address}`;
}

/** @param {HTMLElement} anchor */
function changesOf(anchor) {
  return new URLSearchParams(anchor.dataset.changes);
}

/**
 * Its target is a whole address, so that a copy or a new tab shows what a click would.
 * @param {HTMLElement} anchor
 */
function aim(anchor) {
  anchor.setAttribute("href", addressWith(changesOf(anchor)));
  return anchor;
}

/**
 * @param {Record<string, string>} changes to the address
 * @param {Content[]} contents
 */
function link(changes, ...contents) {
  const made = element("a", "", ...contents);
  made.dataset.changes = `${new URLSearchParams(changes)}`;
  return aim(made);
}

/** @param {string} name */
function nodeLink(name) {
  return link({ node: name }, name);
}

/** @param {string} name NAMESPACE/NAME */
function podLink(name) {
  return link({ pod: name }, name);
}
