// What the user is looking at is all in the address, after the "#", so a saved file has it too.
"use strict";

/** @param {string} key search, node, pod, view, sort or page */
function addressed(key) {
  return new URLSearchParams(location.hash.slice(1)).get(key) || "";
}

function searchWords() {
  return addressed("search").toLowerCase().split(/\s+/).filter(Boolean);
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
  if (changes.has("search") || changes.has("sort")) {
    address.delete("page");
  }
  changes.forEach((value, key) => (value ? address.set(key, value) : address.delete(key)));
  return `#${address}`;
}

/**
 * A link holds only its changes, so that it need not be drawn again. A click keeps the rest.
 * @param {Record<string, string>} changes
 * @param {Content[]} contents
 */
function link(changes, ...contents) {
  const made = element("a", "", ...contents);
  made.setAttribute("href", `#${new URLSearchParams(changes)}`);
  return made;
}

/** @param {string} name */
function nodeLink(name) {
  return link({ node: name }, name);
}

/** @param {string} name NAMESPACE/NAME */
function podLink(name) {
  return link({ pod: name }, name);
}
