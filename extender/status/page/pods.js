// The panels about pods: on one node, in breach, waiting, and lately placed.
"use strict";

const MOST_DECISIONS = 20;

/** @type {Map<string, HTMLDetailsElement>} The waiting pods' entries, which stay open or shut. */
let waitingEntries = new Map();

/** @param {Pod} pod */
function podName(pod) {
  return `${pod.namespace}/${pod.name}`;
}

/** @param {Pod} pod */
function gpusText(pod) {
  return pod.gpus.map((gpu) => `${gpu.units} × ${shortResource(gpu.resource)}`).join(", ");
}

/**
 * @param {number} shown
 * @param {number} total
 */
function shareText(shown, total) {
  return shown === total ? figure(total) : `${figure(shown)} of ${figure(total)}`;
}

/** @param {GpuNode} node */
function describeSharing(node) {
  const rows = (node.tenants || []).map((pod) => [
    pod.ownerName ? `${pod.ownerKind}/${pod.ownerName}` : "none",
    podName(pod) + (pod.arriving ? " (arriving)" : ""),
    gpusText(pod),
  ]);
  const room = sizeText(node.freeCpuMilli, node.freeMemoryBytes);
  const lines = [...describeNode(node), `${room} free`];
  if (node.pools.some((pool) => pool.perDeviceEstimated)) {
    lines.push("~ is an estimate: the kubelet picks the device, and does not say which.");
  }
  return [
    ...lines.map((line) => element("p", "", line)),
    rows.length > 0 ? table(["Owner", "Pod", "GPUs"], rows) : element("p", "", "No GPU pods."),
  ];
}

/**
 * @param {Status} status
 * @param {string[]} words
 */
function showBreaches({ breaches, summary }, words) {
  const rows = breaches
    .map((pod) => [podName(pod), pod.node || "", pod.breachText || ""])
    .filter((row) => matches(words, row.join(" ")));
  byId("breaches").hidden = summary.podsInBreach === 0;
  fill(
    byId("breaches"),
    heading("In breach", shareText(rows.length, summary.podsInBreach)),
    rows.length > 0 && table(["Pod", "Node", "Problem"], rows)
  );
}

/**
 * @param {RejectingNode[]} nodes
 * @param {string[]} words
 */
function showRejecting(nodes, words) {
  const rows = nodes
    .map(({ node, pods, reason, message }) => [node, figure(pods), message || reason])
    .filter((row) => matches(words, row.join(" ")));
  byId("rejecting").hidden = nodes.length === 0;
  fill(
    byId("rejecting"),
    heading("Kubelets that reject pods", shareText(rows.length, nodes.length)),
    rows.length > 0 && table(["Node", "Pods", "Message"], rows)
  );
}

/** @param {Explanation} explanation */
function describeExplanation({ summary, suggestions, groups, notEvaluated }) {
  const rows = groups.map(({ count, verdict, nodes: [nearest] }) => [
    figure(count),
    verdict,
    nearest.detail ? `${nearest.node}: ${nearest.detail}` : nearest.node,
  ]);
  return [
    element("p", "", summary),
    ...suggestions.map(({ text }) => element("p", "", element("b", "", "To place it: "), text)),
    table(["Nodes", "Verdict", "Nearest"], rows),
    notEvaluated.length > 0 && element("small", "", `Not evaluated: ${notEvaluated.join(", ")}`),
  ];
}

/**
 * @param {string} name
 * @param {HTMLDetailsElement} entry
 * @param {Explainer} explainer
 */
async function showExplanation(name, entry, explainer) {
  if (!entry.open) {
    return;
  }
  const body = /** @type {HTMLElement} */ (entry.lastElementChild);
  try {
    fill(body, ...describeExplanation(await explainer(name)));
  } catch (error) {
    fill(body, element("p", "alarm", messageOf(error)));
  }
}

/** @param {Explainer} explainer */
async function refreshExplanations(explainer) {
  for (const [name, entry] of waitingEntries) {
    await showExplanation(name, entry, explainer);
  }
}

/**
 * @param {Pod} pod
 * @param {Explainer} explainer
 */
function drawWaiting(pod, explainer) {
  const needs = `${gpusText(pod)}, ${sizeText(pod.cpuMilli, pod.memoryBytes)}`;
  const title = element("summary", "", `${podName(pod)} `, element("small", "", needs));
  const entry = document.createElement("details");
  entry.append(title, element("div", ""));
  entry.addEventListener("toggle", () => showExplanation(podName(pod), entry, explainer));
  return entry;
}

/**
 * @param {Status} status
 * @param {string[]} words
 * @param {Explainer} explainer
 */
function showWaiting({ waiting, summary }, words, explainer) {
  const found = waiting.filter((pod) => matches(words, `${podName(pod)} ${gpusText(pod)}`));
  const before = waitingEntries;
  waitingEntries = new Map(
    found.map((pod) => [podName(pod), before.get(podName(pod)) || drawWaiting(pod, explainer)])
  );
  fill(byId("waiting-count"), shareText(found.length, summary.waitingPods));
  arrange(byId("waiting-pods"), [...waitingEntries.values()]);
}

/** @param {Decision} decision */
function outcomeText({ chosen, bound }) {
  if (bound) {
    return chosen && chosen !== bound ? `${bound} (we chose ${chosen})` : bound;
  }
  return chosen ? `${chosen} (not bound)` : "none";
}

/** @param {Decision} decision */
function groundsText({ passed, offered, refusals, best }) {
  const refused = Object.keys(refusals).map((code) => `${refusals[code]} ${spaced(code)}`);
  const costs = best
    .slice(0, 2)
    .flatMap(({ node, cost }) => (cost === null ? [] : `${node} costs ${figure(cost)}`));
  return [`${passed} of ${offered} passed`, ...refused, ...costs].join(", ");
}

/** @param {number} seconds */
function ageText(seconds) {
  if (seconds < 120) {
    return `${seconds}s`;
  }
  return seconds < 7200 ? `${Math.floor(seconds / 60)}m` : `${Math.floor(seconds / 3600)}h`;
}

/**
 * @param {Decision[] | null} decisions null on a saved page
 * @param {string[]} words
 */
function showDecisions(decisions, words) {
  const rows = (decisions || [])
    .map((made) => [ageText(made.ageSeconds), made.pod, outcomeText(made), groundsText(made)])
    .filter((row) => matches(words, row.join(" ")));
  const absence = decisions ? "None." : "Only a running server keeps them.";
  fill(
    byId("decisions"),
    heading("Recent decisions", ""),
    rows.length > 0 ? table(["Age", "Pod", "Node", "Why"], rows.slice(0, MOST_DECISIONS)) : absence
  );
}
