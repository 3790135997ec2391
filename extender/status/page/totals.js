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
  unwantedMigProfile: "unwanted MIG profile",
  unhealthy: "unhealthy",
};

/** @param {Stranded} stranded */
function causesText(stranded) {
  const causes = Object.keys(CAUSES).filter((cause) => stranded[cause] >= LEAST_SHOWN);
  return causes.map((cause) => `${figure(stranded[cause])} ${CAUSES[cause]}`).join(", ");
}

/** @param {Summary} summary */
function showSummary(summary) {
  /** @type {(amount: number, label: string, note: string) => HTMLElement} */
  const total = (amount, label, note) =>
    element("div", "", element("b", "", figure(amount)), label, element("small", "", note));
  const closed = summary.freeUnavailable;
  const apart = `and ${figure(closed)} on nodes that are cordoned, not ready or on hold`;
  fill(
    byId("summary"),
    total(summary.cards, "cards", `on ${counted(summary.nodes, "node")}`),
    total(summary.used, "used", "in whole cards"),
    total(summary.free - closed, "free", closed > 0 ? apart : "in whole cards"),
    total(summary.stranded.total, "stranded", causesText(summary.stranded)),
    total(summary.waitingPods, "waiting", "GPU pods"),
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

/**
 * @param {Model[]} models
 * @param {string[]} words
 */
function showModels(models, words) {
  const rows = models
    .filter(({ model }) => matches(words, model))
    .map(({ model, free, fits }) => [
      model ? link({ search: model }, model) : "unknown model",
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

/**
 * @param {NamespaceUse[]} namespaces
 * @param {string[]} words
 */
function showNamespaces(namespaces, words) {
  const found = namespaces.filter(({ name }) => matches(words, `${name}/`));
  const rows = found.slice(0, MOST_ROWS).map((use) => [
    link({ search: `${use.name}/` }, use.name),
    figure(use.cards),
    Object.entries(use.cardsByMode).map(([mode, cards]) => `${figure(cards)} ${mode}`).join(", "),
    figure(use.waitingPods),
    use.longestWaitSeconds === undefined ? "-" : ageText(use.longestWaitSeconds),
  ]);
  byId("namespaces").hidden = rows.length === 0;
  fill(
    byId("namespaces"),
    heading("Use by namespace", shareText(rows.length, namespaces.length)),
    table(["Namespace", "Cards", "By mode", "Waiting", "Longest"], rows)
  );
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
