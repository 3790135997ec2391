// Builds elements. Text enters the page only as text nodes, never as markup.
"use strict";

/** @typedef {Node | string | false} Content False stands for nothing. */

/** @param {Content[]} contents */
function present(contents) {
  return contents.flatMap((content) => (content === false ? [] : [content]));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {Content[]} contents
 */
function element(tag, className, ...contents) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...present(contents));
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A refresh turns it only into an element with the same key.
 * @param {string} key
 * @param {HTMLElement} made
 */
function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

/**
 * Its key is the pod that it is about, or else its first link.
 * @param {Content[]} cells
 */
function tableRow(cells) {
  const row = element("tr", "", ...cells.map((cell) => element("td", "", cell)));
  const subject = row.querySelector("[data-changes^='pod=']") || row.querySelector("a");
  return keyed((subject && subject.getAttribute("data-changes")) || "", row);
}

/**
 * @param {Content[]} headings
 * @param {Content[][]} rows
 */
function table(headings, rows) {
  const head = element("tr", "", ...headings.map((cell) => element("th", "", cell)));
  return element("table", "", head, ...rows.map(tableRow));
}

/**
 * @param {string} title
 * @param {string} note
 */
function heading(title, note) {
  return element("h2", "", `${title} `, element("small", "", note));
}

const numberFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} amount */
function figure(amount) {
  return numberFormat.format(amount);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
function memoryText(bytes) {
  const gibibytes = Math.floor((bytes / 2 ** 30) * 10) / 10;
  return gibibytes >= 1 ? `${gibibytes}Gi` : `${Math.floor(bytes / 2 ** 20)}Mi`;
}

/**
 * Rounds down, so that a pod which asks for what is shown does fit.
 * @param {number} cpuMilli
 * @param {number} memoryBytes
 */
function sizeText(cpuMilli, memoryBytes) {
  return `${cpuMilli / 1000} CPU, ${memoryText(memoryBytes)}`;
}

/** @param {number} seconds */
function ageText(seconds) {
  if (seconds < 120) {
    return `${seconds}s`;
  }
  return seconds < 7200 ? `${Math.floor(seconds / 60)}m` : `${Math.floor(seconds / 3600)}h`;
}

/**
 * @param {number} shown
 * @param {number} total
 */
function shareText(shown, total) {
  return shown === total ? figure(total) : `${figure(shown)} of ${figure(total)}`;
}

/** @param {unknown} error */
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} code such as "not_ready" */
function spaced(code) {
  return code.replace(/_/g, " ");
}

/** @param {string} resource */
function shortResource(resource) {
  return resource.replace(/^nvidia\.com\//, "");
}
