// The panel about one node or one pod.
"use strict";

/**
 * @param {string} label
 * @param {Content[]} contents
 */
function fact(label, ...contents) {
  return keyed(label, element("p", "", element("b", "", `${label}: `), ...contents));
}

/** @param {string} text */
function alarm(text) {
  return keyed("alarm", element("p", "alarm", text));
}

/** @param {RejectingNode} rejecting */
function describeRejecting({ node, pods, reason, message }) {
  const words = message ? `${reason}: ${message}` : reason;
  return alarm(`The kubelet of ${node} has rejected ${counted(pods, "pod")}. ${words}`);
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
  const { node, rejecting } = await findNode(name);
  const rows = (node.tenants || []).map((pod) => [
    ownerLink(pod),
    element("span", "", podLink(podName(pod)), pod.arriving ? " (arriving)" : ""),
    gpusText(pod),
    ...(pod.use ? [podUseText(pod)] : []),
  ]);
  const headings = ["Owner", "Pod", "GPUs", ...(node.measuredDevices ? ["Use"] : [])];
  const devices = (node.devices || []).map(deviceRow);
  const room = sizeText(node.freeCpuMilli, node.freeMemoryBytes);
  const lines = [...describeNode(node), `${room} free`];
  if (node.pools.some((pool) => pool.perDeviceEstimated)) {
    lines.push("~ is an estimate: the cluster has not said which device each pod got.");
  }
  if (saved && saved.namespace) {
    lines.push(`This copy lists only the pods of the namespace ${saved.namespace}.`);
  } else if (rows.length === 0) {
    lines.push("No GPU pods.");
  }
  return [
    ...lines.map((line) => element("p", "", line)),
    ...rejecting.map(describeRejecting),
    devices.length > 0 && keyed("devices", table(["Device", "Mode", "Held by"], devices)),
    measuredTable(node),
    rows.length > 0 && table(headings, rows),
  ];
}

/**
 * What others say of the pod, under keys such as "schedulerMessage", unless the summary quotes it.
 * @param {Explanation} explanation
 */
function describeMessages(explanation) {
  return Object.entries(explanation)
    .filter(([key, text]) => key.endsWith("Message") && text && !explanation.summary.includes(text))
    .map(([key, text]) => fact(`Its ${key.replace(/Message$/, "")} says`, text));
}

/**
 * The sentences are the report's own, so a new cause or remedy needs nothing here.
 * @param {Explanation} explanation
 */
function describeExplanation(explanation) {
  const { summary, needs, groups, notEvaluated } = explanation;
  const rows = groups.map(({ count, verdict, nodes: [nearest] }) => [
    figure(count),
    verdict,
    element("span", "", nodeLink(nearest.node), nearest.detail ? `: ${nearest.detail}` : ""),
  ]);
  return [
    keyed("summary", element("p", "", summary)),
    !!needs && fact("Needs", needs),
    ...describeMessages(explanation),
    ...explanation.rejectingNodes.map(describeRejecting),
    ...explanation.suggestions.map(({ text }) => fact("To place it", text)),
    rows.length > 0 && table(["Nodes", "Verdict", "Nearest"], rows),
    notEvaluated.length > 0 && element("small", "", `Not evaluated: ${notEvaluated.join("; ")}`),
  ];
}

/**
 * An outage is no answer, and is left to the whole page.
 * @param {unknown} error
 */
function describeRefusal(error) {
  if (error instanceof Outage) {
    throw error;
  }
  return [alarm(messageOf(error))];
}

/**
 * Names are used again, so the decision is found by UID. The server keeps none of a pod that has
 * ended, or that runs without GPUs.
 * @param {string} name
 * @param {string | undefined} uid
 */
async function describeLastDecision(name, uid) {
  const [made] = await findDecisions(uid ? { uid } : { pod: name, limit: "1" });
  const label = uid ? "Last decision" : "Last decision on a pod of this name";
  return !!made && fact(label, outcome(made), `; ${groundsText(made)}`);
}

/** @param {Pod} pod */
function describePlace({ node, rejection, waitSeconds, queued }) {
  if (!node) {
    const wait = waitSeconds === undefined ? "Waiting" : `Waiting for ${ageText(waitSeconds)}`;
    return [queued ? `${wait}, ${LACKS[queued.lacks]}` : wait];
  }
  return [rejection ? "Rejected by the kubelet of " : "On ", nodeLink(node)];
}

/** @param {string} name */
async function describePodNamed(name) {
  const pod = await findPod(name);
  const decision = await describeLastDecision(name, pod && pod.uid);
  if (!pod) {
    const text = saved ? "This copy has no GPU pod of this name." : "No such pod runs or waits.";
    return [element("p", "", text), decision];
  }
  const isExplained = !pod.node || pod.rejection;
  return [
    element("p", "", ...describePlace(pod)),
    !!pod.queued && fact("Kueue says", pod.queued.message),
    !!pod.nominatedNode && fact("Nominated to", nodeLink(pod.nominatedNode)),
    fact("Requests", requestsText(pod)),
    !!pod.use && fact("Use", podUseText(pod)),
    !!(pod.uid || pod.ownerName) && fact("Owner", ownerLink(pod)),
    !!pod.breachText && alarm(`It ${pod.breachText}`),
    decision,
    ...(isExplained ? await explain(name).then(describeExplanation, describeRefusal) : []),
  ];
}
