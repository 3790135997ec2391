// Keeps the page up to date with the cluster and with its address, and answers the user.
"use strict";

const REFRESH_MS = 3000;
const TYPING_MS = 150;

const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Status | null} */
let latest = saved && saved.status;
let latestTime = ""; // when the figures on the page were last known to be true
let wasStale = false;
let typingTimer = 0;
let isTyping = false; // One search is one step of the history, however many keys it takes.

/** @type {string | undefined} The link that opened the detail, and gets the focus back. */
let openedBy;

/** @param {string} text empty if all is well */
function showTrouble(text) {
  fill(byId("trouble"), text !== "" && text);
  document.body.classList.toggle("stale", text !== "");
}

/** @param {unknown} error */
function showOutage(error) {
  const age = latestTime ? `These figures are from ${latestTime}. ` : "";
  showTrouble(`Not up to date: ${messageOf(error)}. ${age}Trying again.`);
}

/**
 * @param {string} subject
 * @param {string} title
 * @param {Content[]} contents
 */
function fillDetail(subject, title, contents) {
  const close = link({ node: "" }, "Close");
  close.className = "close";
  fill(keyed(subject, byId("detail")), close, heading(title, ""), ...contents);
  byId("detail").hidden = false;
}

/** In an outage, the panel keeps what it last knew of the same node or pod. */
async function showDetail() {
  const address = location.hash;
  const [node, pod] = [addressed("node"), addressed("pod")];
  const subject = node ? `node ${node}` : `pod ${pod}`;
  if (!node && !pod) {
    byId("detail").hidden = true;
    return;
  }
  try {
    const described = node ? describeNodeNamed(node) : describePodNamed(pod);
    const contents = await described.catch(describeRefusal);
    if (address === location.hash) {
      fillDetail(subject, node || pod, contents);
    }
  } catch (error) {
    if (address === location.hash && byId("detail").dataset.key !== subject) {
      fillDetail(subject, node || pod, [alarm(`Not known yet: ${messageOf(error)}.`)]);
    }
    byId("detail").hidden = !addressed("node") && !addressed("pod");
    throw error;
  }
}

/** @param {Status} status */
async function showLists(status) {
  const address = location.hash;
  const [found, gpuDecisions, otherDecisions] = await Promise.all([
    saved ? findSavedPods(status) : findServedPods(status),
    findDecisionPage("decisions", true),
    findDecisionPage("other-decisions", false),
  ]);
  const pages = await Promise.all(POD_LISTS.map(found.page));
  if (address !== location.hash) {
    return;
  }
  showSummary(status);
  showMeasurements(status.measurements);
  showModels(status.models);
  showNodes(status.nodes, new Set(found.hosts));
  POD_LISTS.forEach((list, index) => showPods(list, pages[index]));
  showRejecting(status.rejectingNodes);
  showNamespaces(status.namespaces);
  showFits(status.largestFits);
  showDecisions("decisions", "Decisions on GPU pods", gpuDecisions);
  showDecisions("other-decisions", "Decisions on other pods", otherDecisions);
}

/**
 * While slicewise has lost the API server, its answers are no newer than that loss.
 * @param {number} staleSeconds
 */
function showFreshness(staleSeconds) {
  const isStale = staleSeconds > 0;
  if (!isStale || !wasStale) {
    latestTime = new Date(Date.now() - staleSeconds * 1000).toLocaleTimeString();
  }
  wasStale = isStale;
  const age = ageText(staleSeconds);
  showTrouble(isStale ? `Not up to date: the API server was last heard from ${age} ago.` : "");
  fill(byId("freshness"), `Updated at ${latestTime}`);
}

async function refresh() {
  try {
    /** @type {Status} */
    const status = await fetchJson("api/status");
    latest = status;
    await Promise.all([showLists(status), showDetail()]);
    showFreshness(status.staleSeconds || 0);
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
  document.querySelectorAll("a").forEach(aim);
  document.title = [addressed("node") || addressed("pod") || search.value, "slicewise"]
    .filter(Boolean)
    .join(" - ");
  try {
    await Promise.all([latest && showLists(latest), showDetail()]);
  } catch (error) {
    showOutage(error);
    showNodes(latest ? latest.nodes : [], new Set());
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
    const links = [...document.links].filter((each) => each.dataset.changes === openedBy);
    const opener = links.find((each) => each.offsetParent);
    (opener || search).focus();
  }
}

/** @param {MouseEvent} event */
function handleClick(event) {
  const clicked = event.target instanceof Element && event.target.closest("a");
  if (clicked && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    openedBy = byId("detail").contains(clicked) ? openedBy : clicked.dataset.changes;
    go(changesOf(clicked));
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
function originText({ time, cluster, selector, namespace, node, use }) {
  const parts = [
    `Saved on ${time.slice(0, 10)} at ${time.slice(11, 19)} UTC from ${cluster}`,
    node && `only the node ${node}`,
    selector && `only nodes with ${selector}`,
    use && `only nodes with an ${use} device`,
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
showLegend(undefined);
start();
