// What a search finds, and in which order. The server does the same for pods: see search.c.
"use strict";

/** A word such as "namespace:ml" passes only what has that exact value. */
const FILTERS = ["namespace", "owner", "node", "model", "state", "mode", "use"];

const MATCHES_PART = 1;
const MATCHES_FIELD = 2;
const MATCHES_NAME = 4;

/**
 * @typedef {object} Subject What is searched of one item of a list.
 * @property {string[]} names
 * @property {string} text in which a word may be anywhere
 * @property {Record<string, (string | null | undefined)[]>} fields by filter
 */

function searchWords() {
  return addressed("search").toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * @param {Record<string, string>} values by filter
 * @param {string} text
 */
function filterLink(values, text) {
  const words = Object.entries(values).map(([filter, value]) => `${filter}:${value}`);
  return link({ search: words.join(" ") }, text);
}

/**
 * @param {Subject} subject
 * @param {string} word in lower case
 * @returns {number}
 */
function matchWord({ names, text, fields }, word) {
  /** @type {(values: Subject["fields"][string], wanted: string) => boolean} */
  const has = (values, wanted) => values.some((value) => !!value && value.toLowerCase() === wanted);
  const filter = FILTERS.find((each) => word.startsWith(`${each}:`));
  if (filter) {
    return has(fields[filter] || [], word.slice(filter.length + 1)) ? MATCHES_PART : 0;
  }
  if (!text.toLowerCase().includes(word)) {
    return 0;
  }
  if (has(names, word)) {
    return MATCHES_NAME;
  }
  return has(Object.values(fields).flat(), word) ? MATCHES_FIELD : MATCHES_PART;
}

/**
 * 0 unless every word matches, and higher for each that is a name in full.
 * @param {Subject} subject
 * @param {string[]} words
 */
function relevance(subject, words) {
  const found = words.map((word) => matchWord(subject, word));
  return found.includes(0) ? 0 : found.reduce((sum, match) => sum + match, 1);
}

/**
 * The items that are relevant, the most relevant first and otherwise in their order.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} relevanceOf
 */
function ranked(items, relevanceOf) {
  return items
    .map((item) => ({ item, rank: relevanceOf(item) }))
    .filter(({ rank }) => rank > 0)
    .sort((a, b) => b.rank - a.rank)
    .map(({ item }) => item);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Subject} subjectOf
 */
function searched(items, subjectOf) {
  const words = searchWords();
  return words.length > 0 ? ranked(items, (item) => relevance(subjectOf(item), words)) : items;
}
