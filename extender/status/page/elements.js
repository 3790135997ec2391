// Builds elements. Text enters the page only as text nodes, never as markup.
"use strict";

const MOST_ROWS = 100; // as STATUS_PAGE_PODS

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
 * Replaces an element's contents, unless they are the same: that would lose the user's selection.
 * A link that had the focus passes it to the one that stands in for it.
 * @param {HTMLElement} parent
 * @param {Content[]} contents
 */
function fill(parent, ...contents) {
  const fresh = element("div", "", ...contents);
  if (fresh.innerHTML !== parent.innerHTML) {
    const links = [...parent.querySelectorAll("a")];
    const index = links.findIndex((each) => each === document.activeElement);
    parent.replaceChildren(...fresh.childNodes);
    if (index >= 0) {
      const after = [...parent.querySelectorAll("a")];
      const heir = after.find((each) => each.href === links[index].href) || after[index];
      if (heir) {
        heir.focus({ preventScroll: true });
      }
    }
  }
}

/**
 * Makes `children` the parent's children, leaving in place those that are, with their focus.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
function arrange(parent, children) {
  const wanted = new Set(/** @type {Element[]} */ (children));
  [...parent.children].filter((child) => !wanted.has(child)).forEach((child) => child.remove());
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) {
      next = child.nextElementSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}

/**
 * @param {Content[]} headings
 * @param {Content[][]} rows
 */
function table(headings, rows) {
  /** @type {(tag: string, cells: Content[]) => HTMLElement} */
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  return element("table", "", row("th", headings), ...rows.map((cells) => row("td", cells)));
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

/**
 * Rounds down, so that a pod which asks for what is shown does fit.
 * @param {number} cpuMilli
 * @param {number} memoryBytes
 */
function sizeText(cpuMilli, memoryBytes) {
  const gibibytes = Math.floor((memoryBytes / 2 ** 30) * 10) / 10;
  const memory = gibibytes >= 1 ? `${gibibytes}Gi` : `${Math.floor(memoryBytes / 2 ** 20)}Mi`;
  return `${cpuMilli / 1000} CPU, ${memory}`;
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

/**
 * @param {string[]} words in lower case
 * @param {string} text
 */
function matches(words, text) {
  const lower = text.toLowerCase();
  return words.every((word) => lower.includes(word));
}
