// Fetches the data, or reads it from a saved page, and answers the user.
"use strict";

const REFRESH_MS = 3000;
const TIMEOUT_MS = 15000;

/** @type {Saved | null} */
const saved = byId("saved") ? JSON.parse(byId("saved").textContent || "") : null;
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {{status: Status | null, decisions: Decision[], node: string | null}} */
const view = { status: saved && saved.status, decisions: [], node: null };

/** @param {string} path relative, so that the page works behind a proxy's prefix */
async function fetchJson(path) {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), TIMEOUT_MS);
  const response = await fetch(path, { cache: "no-store", signal: timeout.signal });
  const body = await response.json();
  if (!response.ok) {
    throw new Error(body.Error);
  }
  return body;
}

/** @param {unknown} error */
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @type {Explainer} */
async function explain(name) {
  if (!saved) {
    return fetchJson(`api/explain?pod=${encodeURIComponent(name)}`);
  }
  const explanation = saved.explanations[saved.status.waiting.map(podName).indexOf(name)];
  if (!explanation) {
    throw new Error(`This copy explains only the oldest pods. Run: slicewise explain ${name}`);
  }
  return explanation;
}

/** @param {string} name */
async function describeNodeNamed(name) {
  const path = `api/status?node=${encodeURIComponent(name)}`;
  try {
    /** @type {Status} */
    const status = saved ? saved.status : await fetchJson(path);
    return status.nodes.filter((node) => node.name === name).flatMap(describeSharing);
  } catch (error) {
    return [element("p", "alarm", messageOf(error))];
  }
}

async function showPickedNode() {
  const name = view.node;
  if (name !== null) {
    const contents = await describeNodeNamed(name);
    if (name === view.node) {
      fill(byId("node"), element("button", "close", "Close"), heading(name, ""), ...contents);
    }
  }
  byId("node").hidden = view.node === null;
}

function show() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (view.status) {
    showSummary(view.status.summary);
    showMap(view.status.nodes, words);
    showFits(view.status.largestFits);
    showRejecting(view.status.rejectingNodes, words);
    showBreaches(view.status, words);
    showWaiting(view.status, words, explain);
    showDecisions(saved ? null : view.decisions, words);
  }
}

async function refresh() {
  try {
    /** @type {Status} */
    const status = await fetchJson("api/status");
    view.status = status;
    view.decisions = (await fetchJson("api/decisions")).decisions;
    show();
    const age = status.staleSeconds || 0;
    fill(byId("trouble"), age > 0 && `The API server was last heard from ${figure(age)} s ago.`);
    fill(byId("freshness"), `Updated at ${new Date().toLocaleTimeString()}`);
    await showPickedNode();
    await refreshExplanations(explain);
  } catch (error) {
    fill(byId("trouble"), `Not up to date, and trying again: ${messageOf(error)}`);
  }
}

async function keepRefreshing() {
  if (!document.hidden || !view.status) {
    await refresh();
  }
  setTimeout(keepRefreshing, REFRESH_MS);
}

/** @param {MouseEvent} event */
async function handleClick(event) {
  const button = event.target instanceof Element && event.target.closest("button");
  if (button) {
    view.node = button.dataset.node || null;
    await showPickedNode();
    byId("node").focus();
  }
}

search.addEventListener("input", show);
document.addEventListener("click", handleClick);
showLegend();
if (saved) {
  fill(byId("freshness"), "A saved copy");
  show();
} else {
  keepRefreshing();
}
