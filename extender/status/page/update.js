// Changes as little of the page as it can, so that a refresh keeps the focus and selected text.
"use strict";

/** @param {Node} node */
function isInUse(node) {
  const selection = getSelection();
  const isSelected = !!selection && !selection.isCollapsed && selection.containsNode(node, true);
  return isSelected || node.contains(document.activeElement);
}

/**
 * Makes `children` the parent's children. One that is in use stays, and the others move around it.
 * @param {Node} parent
 * @param {ChildNode[]} children
 */
function arrange(parent, children) {
  const wanted = new Set(children);
  [...parent.childNodes].filter((child) => !wanted.has(child)).forEach((child) => child.remove());
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next || (child.parentNode === parent && isInUse(child))) {
      while (next && next !== child) {
        const skipped = next;
        next = next.nextSibling;
        skipped.remove();
      }
      next = child.nextSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}

/**
 * @param {Text} old
 * @param {string} text
 */
function updateText(old, text) {
  const most = Math.min(old.length, text.length);
  let [start, end] = [0, 0];
  while (start < most && old.data[start] === text[start]) {
    start++;
  }
  while (start + end < most && old.data[old.length - 1 - end] === text[text.length - 1 - end]) {
    end++;
  }
  old.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function updateAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null) {
      old.removeAttribute(name);
    } else if (name === "style") {
      old.style.cssText = value; // The page's policy forbids setting this one as an attribute.
    } else {
      old.setAttribute(name, value);
    }
  }
}

/**
 * Makes `old` like `fresh`, which is of the same kind and is used up.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) {
    return;
  }
  if (old instanceof Text && fresh instanceof Text) {
    updateText(old, fresh.data);
  } else if (old instanceof HTMLElement && fresh instanceof HTMLElement) {
    updateAttributes(old, fresh);
    fill(old, ...fresh.childNodes);
  }
}

/** @param {Node} node */
function kindOf(node) {
  return `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ""}`;
}

/**
 * Gives an element these contents. Each takes over the first old child of its kind and key.
 * @param {HTMLElement} parent
 * @param {Content[]} contents
 */
function fill(parent, ...contents) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const old of parent.childNodes) {
    spare.set(kindOf(old), [...(spare.get(kindOf(old)) || []), old]);
  }
  const children = [...element("div", "", ...contents).childNodes].map((fresh) => {
    const old = (spare.get(kindOf(fresh)) || []).shift();
    if (old) {
      update(old, fresh);
    }
    return old || fresh;
  });
  const hadFocus = parent.contains(document.activeElement);
  arrange(parent, children);
  const heir = hadFocus && !parent.contains(document.activeElement) && parent.querySelector("a");
  if (heir) {
    heir.focus({ preventScroll: true });
  }
}
