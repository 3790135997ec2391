// Each question is put to the server, or answered from the data in a saved page.
"use strict";

const TIMEOUT_MS = 15000;
const JOURNAL_RECORDS = 1280;

/** @type {Saved | null} */
const saved = byId("saved") ? JSON.parse(byId("saved").textContent || "") : null;

/** The server gave no answer, as opposed to an answer such as "no node is named x". */
class Outage extends Error {}

/**
 * @param {string} path relative, so that the page works behind a proxy's prefix
 * @param {Record<string, string>} query
 */
async function fetchJson(path, query = {}) {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), TIMEOUT_MS);
  const address = `${path}?${new URLSearchParams(query)}`;
  const options = { cache: /** @type {RequestCache} */ ("no-store"), signal: timeout.signal };
  const response = await fetch(address, options).catch(() => null);
  const body = response && (await response.json().catch(() => null));
  if (!response || !body || (!response.ok && !body.Error)) {
    const fromProxy = response && !response.ok ? ` (HTTP ${response.status})` : "";
    throw new Outage(`slicewise does not answer${fromProxy}`);
  }
  if (!response.ok) {
    throw response.status >= 500 ? new Outage(body.Error) : new Error(body.Error);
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
 * As in search_relevance, in search.c.
 * @param {Pod} pod
 * @param {string | undefined} model of its node
 * @returns {Subject}
 */
function podSubject(pod, model) {
  const resources = pod.gpus.map((gpu) => gpu.resource);
  return {
    names: [pod.name, podName(pod)],
    text: [podName(pod), pod.node || "", ownerText(pod), ...resources].join(" "),
    fields: {
      namespace: [pod.namespace],
      owner: [ownerText(pod), pod.ownerName],
      node: [pod.node],
      model: [model],
      use: [pod.use && pod.use.idle ? "idle" : null],
    },
  };
}

/**
 * In the server's order: by namespace, owner and name.
 * @param {Status} status
 */
function runningIn({ nodes }) {
  /** @type {(pod: Pod) => string} */
  const order = (pod) => [pod.namespace, pod.ownerKind, pod.ownerName, pod.name].join("\n");
  return nodes
    .flatMap((node) => node.tenants || [])
    .filter((pod) => !pod.arriving)
    .map((pod) => ({ pod, key: order(pod) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ pod }) => pod);
}

/**
 * @typedef {object} FoundPods
 * @property {(list: PodListKind) => Promise<Page<Pod>>} page
 * @property {string[]} hosts the nodes of the running pods that the search found
 */

/**
 * @param {Status} status
 * @returns {FoundPods}
 */
function findSavedPods(status) {
  const models = new Map(status.nodes.map(({ name, model }) => [name, model]));
  /** @type {(pods: Pod[]) => Pod[]} */
  const find = (pods) => searched(pods, (pod) => podSubject(pod, models.get(pod.node || "")));
  const running = searchWords().length > 0 ? find(runningIn(status)) : [];
  return {
    page: async ({ id, key }) => pageOf(id, key === "running" ? running : find(status[key])),
    hosts: running.map((pod) => pod.node || ""),
  };
}

/**
 * Without a search, the status has the first page of each list.
 * @param {Status} status
 * @returns {Promise<FoundPods>}
 */
async function findServedPods(status) {
  const search = searchWords().join(" ");
  /** @type {Found | null} */
  const found = search ? await fetchJson("api/pods", { search }) : null;
  /** @type {FoundPods["page"]} */
  const page = async ({ id, key, total }) => {
    const unsearched = key === "running" ? [] : status[key];
    const first = found ? found[key] : { total: total(status.summary), pods: unsearched };
    const place = placeIn(id, first.total);
    const offset = `${(place.number - 1) * PAGE_ROWS}`;
    const list = place.number > 1 ? (await fetchJson("api/pods", { search, offset }))[key] : first;
    return { ...place, items: list.pods };
  };
  return { page, hosts: found ? found.nodes : [] };
}

/**
 * @param {string} name
 * @returns {Promise<Pod | undefined>}
 */
async function findPod(name) {
  if (saved) {
    const pods = [...saved.status.waiting, ...runningIn(saved.status)];
    return pods.find((pod) => podName(pod) === name);
  }
  /** @type {Found} */
  const found = await fetchJson("api/pods", { pod: name });
  return found.running.pods[0] || found.waiting.pods[0] || found.other;
}

/** @param {string} name */
async function findNode(name) {
  /** @type {Status} */
  const status = saved ? saved.status : await fetchJson("api/status", { node: name });
  const node = status.nodes.find((each) => each.name === name);
  if (!node) {
    throw new Error("This copy has no such GPU node.");
  }
  return { node, rejecting: status.rejectingNodes.filter((each) => each.node === name) };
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
