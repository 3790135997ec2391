// The lists of pods: found, in breach, waiting, rejected, and lately placed.
"use strict";

const DECISION_ROWS = 20;

/** @param {Pod} pod */
function devicesText({ devices = [] }) {
  return devices.map(({ id, unhealthy }) => (unhealthy ? `${id} (unhealthy)` : id)).join(", ");
}

/** @param {Pod} pod */
function gpusText(pod) {
  const asked = pod.gpus.map((gpu) => `${gpu.units} × ${shortResource(gpu.resource)}`).join(", ");
  if (pod.kaiShare || pod.kaiReservation) {
    return pod.kaiShare ? `${pod.kaiShare} (KAI)` : `${asked} (held for KAI)`;
  }
  return pod.devices ? `${asked} on ${devicesText(pod)}` : asked || "no GPU";
}

/** @param {Pod} pod */
function requestsText(pod) {
  const each = pod.queued && pod.queued.pods ? `${counted(pod.queued.pods, "pod")} of ` : "";
  return `${each}${gpusText(pod)}, ${sizeText(pod.cpuMilli, pod.memoryBytes)}`;
}

/**
 * A queued Job has no pods yet, so it goes by its own name.
 * @param {Pod} pod
 */
function nameLink(pod) {
  const made = podLink(podName(pod));
  if (pod.queued && pod.queued.pods && pod.ownerName) {
    made.textContent = `${pod.ownerKind} ${pod.namespace}/${pod.ownerName}`;
  }
  return made;
}

/** @param {Pod} pod */
function ownerLink(pod) {
  const owner = ownerText(pod);
  return owner ? filterLink({ namespace: pod.namespace, owner }, owner) : "none";
}

/** @param {Pod} pod */
function hostLink(pod) {
  return nodeLink(pod.node || "");
}

/** @param {Pod} pod */
function waitCell({ waitSeconds, nominatedNode, queued }) {
  return element(
    "span",
    "",
    waitSeconds === undefined ? "-" : ageText(waitSeconds),
    !!queued && element("div", "", LACKS[queued.lacks]),
    !!nominatedNode && element("div", "", "nominated to ", nodeLink(nominatedNode))
  );
}

/** @type {PodListKind[]} */
const POD_LISTS = [
  {
    id: "running",
    key: "running",
    title: "Running GPU pods",
    total: () => 0,
    columns: { Owner: ownerLink, Node: hostLink, GPUs: gpusText },
  },
  {
    id: "waiting",
    key: "waiting",
    title: "Waiting, oldest first",
    total: (summary) => summary.waitingEntries,
    columns: { Requests: requestsText, Waited: waitCell },
  },
  {
    id: "breaches",
    key: "breaches",
    title: "In breach",
    total: (summary) => summary.podsInBreach,
    columns: { Node: hostLink, Problem: (pod) => pod.breachText || "" },
  },
  {
    id: "unhealthy",
    key: "onUnhealthyDevices",
    title: "On an unhealthy device",
    total: (summary) => summary.podsOnUnhealthyDevices,
    columns: { Node: hostLink, Devices: devicesText },
  },
];

/**
 * @param {PodListKind} list
 * @param {Page<Pod>} page
 */
function showPods({ id, title, columns }, page) {
  const use = id === "running" && page.items.some((pod) => pod.use) && { Use: podUseText };
  showList(id, heading(title, figure(page.total)), page, { Pod: nameLink, ...columns, ...use });
}

/** @param {RejectingNode[]} nodes */
function showRejecting(nodes) {
  const found = searched(nodes, ({ node, reason, message }) => ({
    names: [node],
    text: [node, reason, message].join(" "),
    fields: { node: [node] },
  }));
  const title = heading("Kubelets that reject pods", shareText(found.length, nodes.length));
  showList("rejecting", title, pageOf("rejecting", found), {
    Node: ({ node }) => nodeLink(node),
    Pods: ({ pods }) => figure(pods),
    Message: ({ reason, message }) => message || reason,
  });
}

/** @param {Decision} decision */
function outcome({ chosen, bound, passed }) {
  if (bound) {
    const dissent = chosen && chosen !== bound ? ` (we chose ${chosen})` : "";
    return element("span", "", nodeLink(bound), dissent);
  }
  if (chosen) {
    return element("span", "", nodeLink(chosen), " (not bound)");
  }
  return passed > 0 ? "left to kube-scheduler" : "none";
}

/** @param {Decision} decision */
function groundsText({ passed, offered, refusals, best }) {
  const refused = Object.keys(refusals).map((code) => `${refusals[code]} ${spaced(code)}`);
  const costs = best
    .slice(0, 2)
    .flatMap(({ node, cost }) => (cost === null ? [] : `${node} costs ${figure(cost)}`));
  return [`${passed} of ${offered} passed`, ...refused, ...costs].join(", ");
}

/**
 * @param {Decision} made
 * @returns {Subject}
 */
function decisionSubject(made) {
  const [namespace, name] = made.pod.split("/");
  return {
    names: [name, made.pod],
    text: [made.pod, made.bound, made.chosen, groundsText(made)].join(" "),
    fields: { namespace: [namespace], node: [made.bound || made.chosen] },
  };
}

/**
 * Without a search, it reads only enough to know whether another page follows.
 * @param {string} id
 * @param {boolean} gpus
 * @returns {Promise<Page<Decision>>}
 */
async function findDecisionPage(id, gpus) {
  const enough = searchWords().length > 0 ? JOURNAL_RECORDS : askedPage(id) * DECISION_ROWS + 1;
  const limit = Math.min(enough, JOURNAL_RECORDS);
  const decisions = await findDecisions({ gpus: `${gpus}`, limit: `${limit}` });
  const page = pageOf(id, searched(decisions, decisionSubject), DECISION_ROWS);
  return { ...page, isOpenEnded: decisions.length === limit };
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Page<Decision>} page
 */
function showDecisions(id, title, page) {
  showList(id, heading(title, page.isOpenEnded ? "the latest" : figure(page.total)), page, {
    Age: (made) => ageText(made.ageSeconds),
    Pod: (made) => podLink(made.pod),
    Node: outcome,
    Why: groundsText,
  });
}
