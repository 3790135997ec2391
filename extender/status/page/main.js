// Keeps the page up to date with the cluster and with its address, and answers the user.
"use strict";

const REFRESH_MS = 3000;
const TYPING_MS = 150;

const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Status | null} */
let latest = saved && saved.status;
let latestTime = "";
let typingTimer = 0;
let isTyping = false; // One search is one step of the history, however many keys it takes.

/** @type {string | null} The link that opened the detail, and gets the focus back. */
let openedBy = null;

/** @param {string} text empty if all is well */
function showTrouble(text) {
  fill(byId("trouble"), text !== "" && text);
  document.body.classList.toggle("stale", text !== "");
}

/** @param {unknown} error */
function showOutage(error) {
  const age = latest ? `These figures are from ${latestTime}. ` : "";
  const isSilent = error instanceof TypeError || error instanceof DOMException;
  const cause = isSilent ? "slicewise does not answer" : messageOf(error);
  showTrouble(`Not up to date: ${cause}. ${age}Trying again.`);
}

async function showDetail() {
  const address = location.hash;
  const [node, pod] = [addressed("node"), addressed("pod")];
  if (node || pod) {
    const described = node ? describeNodeNamed(node) : describePodNamed(pod);
    const contents = await described.catch(describeError);
    if (address !== location.hash) {
      return;
    }
    const close = link({ node: "" }, "Close");
    close.className = "close";
    fill(byId("detail"), close, heading(node || pod, ""), ...contents);
  }
  byId("detail").hidden = !node && !pod;
}

/** @param {Status} status */
async function showLists(status) {
  const address = location.hash;
  const words = searchWords();
  const limit = `${words.length > 0 ? JOURNAL_RECORDS : MOST_DECISIONS}`;
  const [found, gpuDecisions, otherDecisions] = await Promise.all([
    findPods(status, words),
    findDecisions({ gpus: "true", limit }),
    findDecisions({ gpus: "false", limit }),
  ]);
  if (address !== location.hash) {
    return;
  }
  showSummary(status.summary);
  showModels(status.models, words);
  showNodes(status.nodes, words, new Set(found.nodes));
  showFound(found);
  showRejecting(status.rejectingNodes, words);
  showNamespaces(status.namespaces, words);
  showFits(status.largestFits);
  showDecisions("decisions", "Decisions on GPU pods", gpuDecisions, words);
  showDecisions("other-decisions", "Decisions on other pods", otherDecisions, words);
}

async function refresh() {
  try {
    /** @type {Status} */
    const status = await fetchJson("api/status");
    latest = status;
    latestTime = new Date().toLocaleTimeString();
    await Promise.all([showLists(status), showDetail()]);
    const age = ageText(status.staleSeconds || 0);
    const warning = `Not up to date: the API server was last heard from ${age} ago.`;
    showTrouble(status.staleSeconds ? warning : "");
    fill(byId("freshness"), `Updated at ${latestTime}`);
  } catch (error) {
    showOutage(error);
  }
}

async function keepRefreshing() {
  if (!document.hidden || !latest) {
    await refresh();
  }
  setTimeout(keepRefreshing, REFRESH_MS);
}

async function followAddress() {
  search.value = addressed("search");
  document.title = [addressed("node") || addressed("pod") || search.value, "slicewise"]
    .filter(Boolean)
    .join(" - ");
  try {
    await Promise.all([latest && showLists(latest), showDetail()]);
  } catch (error) {
    showOutage(error);
    showNodes(latest ? latest.nodes : [], searchWords(), new Set());
  }
}

/** @param {URLSearchParams} changes */
async function go(changes) {
  isTyping = false;
  history.pushState(null, "", addressWith(changes));
  await followAddress();
  if (changes.get("node") || changes.get("pod")) {
    byId("detail").focus();
  } else if (changes.has("node")) {
    const opener = [...document.links].find((each) => each.hash === openedBy && each.offsetParent);
    (opener || search).focus();
  }
}

/** @param {MouseEvent} event */
function handleClick(event) {
  const clicked = event.target instanceof Element && event.target.closest("a");
  if (clicked && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    openedBy = byId("detail").contains(clicked) ? openedBy : clicked.hash;
    go(new URLSearchParams(clicked.hash.slice(1)));
  }
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (event.target === search) {
    return;
  }
  if (event.key === "/") {
    event.preventDefault();
    search.select();
  } else if (event.key === "Escape" && !byId("detail").hidden) {
    go(new URLSearchParams({ node: "" }));
  }
}

function handleTyping() {
  const address = addressWith(new URLSearchParams({ search: search.value }));
  history[isTyping ? "replaceState" : "pushState"](null, "", address);
  isTyping = true;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(followAddress, TYPING_MS);
}

/** @param {Saved} copy */
function originText({ time, cluster, selector, namespace, node }) {
  const parts = [
    `Saved on ${time.slice(0, 10)} at ${time.slice(11, 19)} UTC from ${cluster}`,
    node && `only the node ${node}`,
    selector && `only nodes with ${selector}`,
    namespace && `only pods of the namespace ${namespace}`,
  ];
  return parts.filter(Boolean).join("; ");
}

async function start() {
  if (saved) {
    fill(byId("freshness"), originText(saved));
  }
  await Promise.all([followAddress(), saved || keepRefreshing()]);
  byId("detail").focus(); // On a narrow screen it lies below the nodes.
}

search.addEventListener("input", handleTyping);
document.addEventListener("click", handleClick);
document.addEventListener("keydown", handleKey);
byId("map").addEventListener("keydown", moveOnMap);
window.addEventListener("popstate", () => {
  isTyping = false;
  followAddress();
});
showLegend();
start();
