// The totals, and the map of nodes: tiles with every device for a few, and a cell each for many.
"use strict";

const MOST_TILES = 120;
const MOST_DEVICES_DRAWN = 64;

/** @type {Record<string, string>} */
const MODE_LETTERS = { whole: "W", mig: "M", "time-sliced": "T", mps: "P", unknown: "?" };

/** @type {Record<string, string>} */
const CAUSES = {
  scattered: "scattered",
  shortOfCpu: "short of CPU",
  shortOfMemory: "short of memory",
  tooManyPods: "too many pods",
  unwantedMigProfile: "unwanted MIG profile",
  unhealthy: "unhealthy",
};

/** @type {Map<string, HTMLElement>} What is on the map, by everything that it was drawn from. */
let drawnNodes = new Map();

/** @param {Stranded} stranded */
function causesText(stranded) {
  const causes = Object.keys(CAUSES).filter((cause) => stranded[cause] > 0);
  return causes.map((cause) => `${figure(stranded[cause])} ${CAUSES[cause]}`).join(", ");
}

/** @param {Summary} summary */
function showSummary(summary) {
  /** @type {(amount: number, label: string, note: string) => HTMLElement} */
  const total = (amount, label, note) =>
    element("div", "", element("b", "", figure(amount)), label, element("small", "", note));
  fill(
    byId("summary"),
    total(summary.cards, "cards", `on ${counted(summary.nodes, "node")}`),
    total(summary.used, "used", "in whole cards"),
    total(summary.free, "free", "in whole cards"),
    total(summary.stranded.total, "stranded", causesText(summary.stranded)),
    total(summary.waitingPods, "waiting", "GPU pods"),
    total(summary.podsInBreach, "in breach", "of their limits")
  );
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {string} text
 * @param {number} load from 0 to 1
 */
function gauge(tag, className, text, load) {
  const made = element(tag, className, text);
  made.style.setProperty("--load", `${Math.round(Math.min(load || 0, 1) * 100)}%`);
  return made;
}

function showLegend() {
  const modes = Object.entries(MODE_LETTERS).map(([mode, letter]) =>
    element("span", "", gauge("span", `cell ${mode}`, letter, 1), ` ${mode}`)
  );
  const marks = ["fill: load", "×: unhealthy", "!: stranded or on hold", "~: estimate"];
  fill(byId("legend"), ...modes, ...marks.map((mark) => element("span", "", mark)));
}

/** @param {Pool} pool */
function drawDevices(pool) {
  const replicas = Math.ceil(pool.capacity / pool.devices);
  const busy = Math.min(pool.used, pool.devices);
  const idle = Math.min(pool.free, pool.devices - busy);
  const crowds = pool.perDevice || [
    { devices: busy, used: 1 },
    { devices: idle, used: 0 },
  ];
  const drawn = element("span", "devices");
  for (const { devices, used } of crowds) {
    const share = `${pool.perDeviceEstimated ? "~" : ""}${used}/${replicas}`;
    const text = pool.perDevice ? share : MODE_LETTERS[pool.mode];
    for (let i = 0; i < devices && drawn.childElementCount < MOST_DEVICES_DRAWN; i++) {
      drawn.append(gauge("span", `device ${pool.mode}`, text, used / replicas));
    }
  }
  while (drawn.childElementCount < Math.min(pool.devices, MOST_DEVICES_DRAWN)) {
    drawn.append(element("span", "device lost", "×"));
  }
  if (pool.devices > MOST_DEVICES_DRAWN) {
    drawn.append(`and ${figure(pool.devices - MOST_DEVICES_DRAWN)} more`);
  }
  return drawn;
}

/** @param {Pool} pool */
function poolText(pool) {
  const name = pool.resource === "nvidia.com/gpu" ? "" : ` ${shortResource(pool.resource)}`;
  return `${pool.mode}${name.replace(" mig-", " ")}: ${pool.used} used, ${pool.free} free`;
}

/** @param {GpuNode} node */
function warningsOf(node) {
  const warnings = node.state === "ready" ? [] : [spaced(node.state)];
  for (const pool of node.pools) {
    if (pool.phantom) {
      warnings.push(`phantom devices: ${shortResource(pool.resource)}`);
    } else if (pool.stranded.total > 0) {
      warnings.push(`stranded: ${causesText(pool.stranded)}`);
    }
  }
  return warnings;
}

/** @param {GpuNode} node */
function describeNode(node) {
  return [
    element("small", "", `${node.cards} × ${node.model || "unknown model"}`),
    ...node.pools.map((pool) => element("span", "", drawDevices(pool), poolText(pool))),
    ...warningsOf(node).map((warning) => element("span", "alarm", `! ${warning}`)),
  ];
}

/** @param {GpuNode} node */
function nodeText(node) {
  return [node.name, node.model, ...node.pools.map(poolText), ...warningsOf(node)].join("\n");
}

/** @param {GpuNode} node */
function drawTile(node) {
  return element("button", "tile", element("b", "", node.name), ...describeNode(node));
}

/** @param {GpuNode} node */
function drawCell(node) {
  /** @type {(units: (pool: Pool) => number) => number} */
  const cards = (units) =>
    node.pools.reduce((sum, pool) => sum + units(pool) * pool.cardsPerUnit, 0);
  const load = cards((pool) => pool.used) / cards((pool) => pool.used + pool.free);
  const { mode } = node.pools[0];
  const cell = gauge("button", `cell ${mode}`, MODE_LETTERS[mode], load);
  if (warningsOf(node).length > 0) {
    cell.classList.add("flagged");
    cell.append("!");
  }
  cell.title = nodeText(node);
  cell.setAttribute("aria-label", cell.title);
  cell.tabIndex = -1; // Thousands of stops would trap the keyboard. A search brings the tiles back.
  return cell;
}

/**
 * @param {GpuNode[]} nodes
 * @param {string[]} words
 */
function showMap(nodes, words) {
  const found = nodes.filter((node) => {
    const text = [nodeText(node), node.state, ...node.pools.map((pool) => pool.resource)];
    return node.pools.length > 0 && matches(words, text.join(" "));
  });
  const isDense = found.length > MOST_TILES;
  const draw = isDense ? drawCell : drawTile;
  const drawnBefore = drawnNodes;
  drawnNodes = new Map();
  for (const node of found) {
    const key = JSON.stringify([isDense, node]);
    const drawn = drawnBefore.get(key) || draw(node);
    drawn.dataset.node = node.name;
    drawnNodes.set(key, drawn);
  }
  byId("map").classList.toggle("dense", isDense);
  arrange(byId("map"), [...drawnNodes.values()]);
  const hint = isDense ? ": pick one, or search, to see the cards" : "";
  fill(byId("node-count"), `${figure(found.length)} of ${figure(nodes.length)}${hint}`);
}

/** @param {Fit[]} fits */
function showFits(fits) {
  const rows = fits.map((fit) => [
    `${fit.units} × ${shortResource(fit.resource)}`,
    fit.mode,
    sizeText(fit.cpuMilli, fit.memoryBytes),
    fit.node,
  ]);
  fill(
    byId("fits"),
    heading("Largest pod that still fits", ""),
    rows.length > 0 ? table(["GPUs", "Mode", "Beside them", "Node"], rows) : "No GPU pod fits now."
  );
}
