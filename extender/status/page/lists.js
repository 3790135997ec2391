// A list in a panel, a page at a time. The address has each list's page.
"use strict";

const PAGE_ROWS = 100; // as STATUS_PAGE_PODS

/**
 * @template T
 * @typedef {object} Page
 * @property {string} key in the address
 * @property {T[]} items
 * @property {number} total of all pages
 * @property {number} number from 1
 * @property {number} last
 * @property {boolean} [isOpenEnded] there may be more than the total
 */

/** @param {string} id of the list's panel */
function pageKey(id) {
  return id === "table" ? "page" : `${id}-page`;
}

/** @param {string} id */
function askedPage(id) {
  return Math.min(Math.max(parseInt(addressed(pageKey(id)), 10) || 1, 1), 1e6);
}

/**
 * The page that the address asks for, or the last if the list has since become shorter.
 * @param {string} id
 * @param {number} total
 */
function placeIn(id, total, rows = PAGE_ROWS) {
  const last = Math.max(Math.ceil(total / rows), 1);
  return { key: pageKey(id), total, number: Math.min(askedPage(id), last), last };
}

/**
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @returns {Page<T>}
 */
function pageOf(id, items, rows = PAGE_ROWS) {
  const place = placeIn(id, items.length, rows);
  return { ...place, items: items.slice((place.number - 1) * rows, place.number * rows) };
}

/** @param {Page<unknown>} page */
function pager({ key, number, last, isOpenEnded }) {
  /** @type {(to: number, text: string) => Content} */
  const turn = (to, text) =>
    to >= 1 && to <= last && to !== number && keyed(text, link({ [key]: `${to}` }, text));
  const turns = [turn(1, "First"), turn(number - 1, "Previous"), turn(number + 1, "Next")];
  const text = isOpenEnded ? `Page ${number}` : `Page ${number} of ${figure(last)}`;
  return last > 1 && element("p", "pages", text, ...turns, !isOpenEnded && turn(last, "Last"));
}

/**
 * @template T
 * @param {string} id
 * @param {HTMLElement} title
 * @param {Page<T>} page
 * @param {Record<string, (item: T) => Content>} columns by heading
 */
function showList(id, title, page, columns) {
  const rows = page.items.map((item) => Object.values(columns).map((cell) => cell(item)));
  byId(id).hidden = page.total === 0;
  fill(byId(id), title, pager(page), table(Object.keys(columns), rows));
}
