// The cluster's totals: of cards, by model and by namespace.
"use strict";

const POD_SIZES = [1, 2, 4, 8];
const LEAST_SHOWN = 0.005; // cards; less would be shown as 0

/** @type {Record<string, string>} */
const CAUSES = {
  scattered: "scattered",
  shortOfCpu: "short of CPU",
  shortOfMemory: "short of memory",
  tooManyPods: "too many pods",
  shortOfAnotherResource: "short of another resource",
  unwantedMigProfile: "unwanted MIG profile",
  unhealthy: "unhealthy",
};

const UNAVAILABILITIES = {
  unhealthy: "unhealthy",
  nominated: "kept for nominated pods",
  otherSystem: "left to another system",
  notOffered: "in no MIG instance or not advertised",
};

const LACKS = {
  quota: "queued for quota",
  room: "queued for room",
  other: "queued for another reason",
};

/**
 * @param {Record<string, number>} amounts by cause
 * @param {Record<string, string>} names
 */
function causesText(amounts, names = CAUSES) {
  const causes = Object.keys(names).filter((cause) => amounts[cause] >= LEAST_SHOWN);
  return causes.map((cause) => `${figure(amounts[cause])} ${names[cause]}`).join(", ");
}

/** @param {Status} status */
function showSummary({ summary, measurements }) {
  /** @type {(amount: number, label: string, note: string) => HTMLElement} */
  const total = (amount, label, note) =>
    element("div", "", element("b", "", figure(amount)), label, element("small", "", note));
  const closed = summary.freeUnavailable;
  const apart = `including ${figure(closed)} on nodes that take no GPU pods now`;
  const unavailable = causesText(summary.unavailableBy, UNAVAILABILITIES);
  const queued = causesText(summary.queuedPods, LACKS);
  fill(
    byId("summary"),
    total(summary.cards, "cards", `on ${counted(summary.nodes, "node")}`),
    total(summary.used, "used", "in whole cards"),
    total(summary.free, "free", closed >= LEAST_SHOWN ? apart : "in whole cards"),
    !!unavailable && total(summary.unavailable, "unavailable", unavailable),
    total(summary.stranded.total, "stranded", causesText(summary.stranded)),
    ...useTotals(measurements),
    total(summary.waitingPods, "waiting", queued ? `GPU pods: ${queued}` : "GPU pods"),
    total(summary.podsInBreach, "in breach", "of their limits")
  );
}

/** @param {Model["fits"][number] | undefined} fit */
function roomCell(fit) {
  if (!fit) {
    return "-";
  }
  const now = element("b", fit.now < fit.together ? "alarm" : "", figure(fit.now));
  return element("span", "", now, ` of ${figure(fit.together)}`);
}

/** @param {Model[]} models */
function showModels(models) {
  /** @type {(each: Model) => Subject} */
  const subject = ({ model }) => ({ names: [model], text: model, fields: { model: [model] } });
  const rows = searched(models, subject).map(({ model, free, fits }) => [
    model ? filterLink({ model }, model) : "unknown model",
    figure(free),
    ...POD_SIZES.map((size) => roomCell(fits.find(({ gpus }) => gpus === size))),
  ]);
  byId("models").hidden = rows.length === 0;
  fill(
    byId("models"),
    heading("Pods of whole GPUs that fit now", "of those that would if free cards were together"),
    table(["Model", "Free", ...POD_SIZES.map((size) => counted(size, "GPU"))], rows)
  );
}

/** @param {NamespaceUse[]} namespaces */
function showNamespaces(namespaces) {
  const found = searched(namespaces, ({ name }) => ({
    names: [name, `${name}/`],
    text: `${name}/`,
    fields: { namespace: [name] },
  }));
  const title = heading("Use by namespace", shareText(found.length, namespaces.length));
  showList("namespaces", title, pageOf("namespaces", found), {
    Namespace: ({ name }) => filterLink({ namespace: name }, name),
    Cards: ({ cards }) => figure(cards),
    "By mode": ({ cardsByMode }) =>
      Object.entries(cardsByMode).map(([mode, cards]) => `${figure(cards)} ${mode}`).join(", "),
    Waiting: ({ waitingPods }) => figure(waitingPods),
    Longest: ({ longestWaitSeconds: wait }) => (wait === undefined ? "-" : ageText(wait)),
  });
}

/** @param {Fit[]} fits */
function showFits(fits) {
  const rows = fits.map((fit) => [
    `${fit.units} × ${shortResource(fit.resource)}`,
    fit.mode,
    sizeText(fit.cpuMilli, fit.memoryBytes),
    nodeLink(fit.node),
  ]);
  fill(
    byId("fits"),
    heading("Largest pod that still fits", ""),
    rows.length > 0 ? table(["GPUs", "Mode", "Beside them", "Node"], rows) : "No GPU pod fits now."
  );
}
