// The panels about pods: one pod, those on one node, found, in breach, waiting, and lately placed.
"use strict";

const MOST_DECISIONS = 20;

/** @param {Pod} pod */
function devicesText({ devices = [] }) {
  return devices.map(({ id, unhealthy }) => (unhealthy ? `${id} (unhealthy)` : id)).join(", ");
}

/** @param {Pod} pod */
function gpusText(pod) {
  const asked = pod.gpus.map((gpu) => `${gpu.units} × ${shortResource(gpu.resource)}`).join(", ");
  return pod.devices ? `${asked} on ${devicesText(pod)}` : asked;
}

/** @param {Pod} pod */
function needsText(pod) {
  return `${gpusText(pod)}, ${sizeText(pod.cpuMilli, pod.memoryBytes)}`;
}

/** @param {Pod} pod */
function ownerLink(pod) {
  const owner = ownerText(pod);
  return owner ? link({ search: `${pod.namespace}/ ${owner}` }, owner) : "none";
}

/** @param {Device} device */
function deviceRow({ name, mode, tainted, taken, holders }) {
  const links = holders.map((holder) => element("div", "", podLink(holder)));
  const others = taken ? "another namespace" : "nobody";
  const heldBy = links.length > 0 ? element("div", "", ...links) : others;
  return [tainted ? `${name} (tainted)` : name, mode, heldBy];
}

/** @param {string} name */
async function describeNodeNamed(name) {
  const node = await findNode(name);
  const rows = (node.tenants || []).map((pod) => [
    ownerLink(pod),
    element("span", "", podLink(podName(pod)), pod.arriving ? " (arriving)" : ""),
    gpusText(pod),
  ]);
  const devices = (node.devices || []).map(deviceRow);
  const room = sizeText(node.freeCpuMilli, node.freeMemoryBytes);
  const lines = [...describeNode(node), `${room} free`];
  if (node.pools.some((pool) => pool.perDeviceEstimated)) {
    lines.push("~ is an estimate: the kubelet picks the device, and has not said which.");
  }
  if (saved && saved.namespace) {
    lines.push(`This copy lists only the pods of the namespace ${saved.namespace}.`);
  } else if (rows.length === 0) {
    lines.push("No GPU pods.");
  }
  return [
    ...lines.map((line) => element("p", "", line)),
    devices.length > 0 && table(["Device", "Mode", "Held by"], devices),
    rows.length > 0 && table(["Owner", "Pod", "GPUs"], rows),
  ];
}

/** @param {Explanation} explanation */
function describeExplanation({ summary, suggestions, groups, notEvaluated }) {
  const rows = groups.map(({ count, verdict, nodes: [nearest] }) => [
    figure(count),
    verdict,
    element("span", "", nodeLink(nearest.node), nearest.detail ? `: ${nearest.detail}` : ""),
  ]);
  return [
    element("p", "", summary),
    ...suggestions.map(({ text }) => element("p", "", element("b", "", "To place it: "), text)),
    table(["Nodes", "Verdict", "Nearest"], rows),
    notEvaluated.length > 0 && element("small", "", `Not evaluated: ${notEvaluated.join(", ")}`),
  ];
}

/** @param {unknown} error */
function describeError(error) {
  return [element("p", "alarm", messageOf(error))];
}

/** @param {string} name */
async function describePodNamed(name) {
  const pod = await findPod(name);
  const [made] = await findDecisions({ pod: name, limit: "1" });
  const decision =
    made !== undefined &&
    element("p", "", "Last decision: ", outcome(made), `; ${groundsText(made)}`);
  if (!pod) {
    const where = saved ? "in this copy" : "running or waiting";
    return [element("p", "", `No GPU pod of this name is ${where}.`), decision];
  }
  return [
    element("p", "", ...(pod.node ? ["On ", nodeLink(pod.node)] : ["Waiting"])),
    element("p", "", needsText(pod)),
    element("p", "", "Owner: ", ownerLink(pod)),
    pod.breachText !== undefined && element("p", "alarm", `It ${pod.breachText}`),
    decision,
    ...(pod.node ? [] : await explain(name).then(describeExplanation, describeError)),
  ];
}

/**
 * @param {string} id
 * @param {string} title
 * @param {PodList} list
 * @param {string[]} headings after the pod's
 * @param {(pod: Pod) => Content[]} cells
 */
function showPods(id, title, { pods, total }, headings, cells) {
  const rows = pods.map((pod) => [podLink(podName(pod)), ...cells(pod)]);
  const note = shareText(rows.length, total) + (rows.length < total ? ": search for more" : "");
  byId(id).hidden = total === 0;
  fill(byId(id), heading(title, note), table(["Pod", ...headings], rows));
}

/** @param {Found} found */
function showFound({ running, waiting, breaches, onUnhealthyDevices }) {
  showPods("running", "Running GPU pods", running, ["Owner", "Node", "GPUs"], (pod) => [
    ownerLink(pod),
    nodeLink(pod.node || ""),
    gpusText(pod),
  ]);
  showPods("waiting", "Waiting, oldest first", waiting, ["Requests"], (pod) => [needsText(pod)]);
  showPods("breaches", "In breach", breaches, ["Node", "Problem"], (pod) => [
    nodeLink(pod.node || ""),
    pod.breachText || "",
  ]);
  const title = "On an unhealthy device";
  showPods("unhealthy", title, onUnhealthyDevices, ["Node", "Devices"], (pod) => [
    nodeLink(pod.node || ""),
    devicesText(pod),
  ]);
}

/**
 * @param {RejectingNode[]} nodes
 * @param {string[]} words
 */
function showRejecting(nodes, words) {
  const rows = nodes
    .filter(({ node, reason, message }) => matches(words, `${node} ${message || reason}`))
    .map(({ node, pods, reason, message }) => [nodeLink(node), figure(pods), message || reason]);
  byId("rejecting").hidden = rows.length === 0;
  fill(
    byId("rejecting"),
    heading("Kubelets that reject pods", shareText(rows.length, nodes.length)),
    table(["Node", "Pods", "Message"], rows)
  );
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
 * @param {string} id
 * @param {string} title
 * @param {Decision[]} decisions
 * @param {string[]} words
 */
function showDecisions(id, title, decisions, words) {
  const found = decisions.filter((made) =>
    matches(words, [made.pod, made.bound, made.chosen, groundsText(made)].join(" "))
  );
  const rows = found
    .slice(0, MOST_ROWS)
    .map((made) => [ageText(made.ageSeconds), podLink(made.pod), outcome(made), groundsText(made)]);
  byId(id).hidden = rows.length === 0;
  fill(
    byId(id),
    heading(title, words.length > 0 ? shareText(rows.length, found.length) : "the latest"),
    table(["Age", "Pod", "Node", "Why"], rows)
  );
}
