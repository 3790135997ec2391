// Each question is put to the server, or answered from the data in a saved page.
"use strict";

const TIMEOUT_MS = 15000;
const JOURNAL_RECORDS = 1280;

/** @type {Saved | null} */
const saved = byId("saved") ? JSON.parse(byId("saved").textContent || "") : null;

/**
 * @param {string} path relative, so that the page works behind a proxy's prefix
 * @param {Record<string, string>} query
 */
async function fetchJson(path, query = {}) {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), TIMEOUT_MS);
  const address = `${path}?${new URLSearchParams(query)}`;
  const response = await fetch(address, { cache: "no-store", signal: timeout.signal });
  const body = await response.json();
  if (!response.ok) {
    throw new Error(body.Error);
  }
  return body;
}

/** @param {Pod} pod */
function podName(pod) {
  return `${pod.namespace}/${pod.name}`;
}

/** @param {Pod} pod */
function ownerText(pod) {
  return pod.ownerName ? `${pod.ownerKind}/${pod.ownerName}` : "";
}

/**
 * The server searches the same text: see matches_search in gather.c.
 * @param {Pod} pod
 */
function podText(pod) {
  const resources = pod.gpus.map((gpu) => gpu.resource);
  return [podName(pod), pod.node || "", ownerText(pod), ...resources].join(" ");
}

/**
 * @param {Status} status
 * @param {(pod: Pod) => boolean} isWanted
 * @returns {Found}
 */
function findSaved({ nodes, waiting, breaches, onUnhealthyDevices }, isWanted) {
  /** @type {(pods: Pod[]) => PodList} */
  const list = (pods) => ({ total: pods.length, pods: pods.slice(0, MOST_ROWS) });
  const running = nodes
    .flatMap((node) => node.tenants || [])
    .filter((pod) => !pod.arriving && isWanted(pod));
  return {
    running: list(running),
    waiting: list(waiting.filter(isWanted)),
    breaches: list(breaches.filter(isWanted)),
    onUnhealthyDevices: list(onUnhealthyDevices.filter(isWanted)),
    nodes: running.map((pod) => pod.node || ""),
  };
}

/**
 * @param {Status} status
 * @param {string[]} words
 * @returns {Promise<Found>}
 */
async function findPods({ summary, waiting, breaches, onUnhealthyDevices }, words) {
  if (words.length === 0) {
    return {
      running: { total: 0, pods: [] },
      waiting: { total: summary.waitingPods, pods: waiting.slice(0, MOST_ROWS) },
      breaches: { total: summary.podsInBreach, pods: breaches.slice(0, MOST_ROWS) },
      onUnhealthyDevices: {
        total: summary.podsOnUnhealthyDevices,
        pods: onUnhealthyDevices.slice(0, MOST_ROWS),
      },
      nodes: [],
    };
  }
  return saved
    ? findSaved(saved.status, (pod) => matches(words, podText(pod)))
    : fetchJson("api/pods", { search: words.join(" ") });
}

/**
 * @param {string} name
 * @returns {Promise<Pod | undefined>}
 */
async function findPod(name) {
  /** @type {Found} */
  const found = saved
    ? findSaved(saved.status, (pod) => podName(pod) === name)
    : await fetchJson("api/pods", { pod: name });
  return found.running.pods[0] || found.waiting.pods[0];
}

/** @param {string} name */
async function findNode(name) {
  /** @type {Status} */
  const status = saved ? saved.status : await fetchJson("api/status", { node: name });
  const node = status.nodes.find((each) => each.name === name);
  if (!node) {
    throw new Error("This copy has no such node.");
  }
  return node;
}

/**
 * @param {string} name
 * @returns {Promise<Explanation>}
 */
async function explain(name) {
  if (!saved) {
    return fetchJson("api/explain", { pod: name });
  }
  const explanation = saved.explanations[saved.status.waiting.map(podName).indexOf(name)];
  if (!explanation) {
    throw new Error(`This copy explains only the oldest pods. Run: slicewise explain ${name}`);
  }
  return explanation;
}

/**
 * @param {Record<string, string>} query
 * @returns {Promise<Decision[]>}
 */
async function findDecisions(query) {
  return saved ? [] : (await fetchJson("api/decisions", query)).decisions;
}
