// The nodes: tiles with every device for a few, a cell each for many, or a table.
"use strict";

const MOST_TILES = 120;
const MOST_DEVICES_DRAWN = 64;
const DARKEST_CARDS = 8; // stranded on one node

/** @type {Record<string, string>} */
const MODE_LETTERS = { whole: "W", mig: "M", "time-sliced": "T", mps: "P", unknown: "?" };

/** @type {Map<string, HTMLElement>} What is on the map, by everything that it was drawn from. */
let drawnNodes = new Map();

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
  const marks = [
    "fill: load",
    "red, and a number: stranded cards",
    "!: takes no GPU pods",
    "×: unhealthy",
    "~: estimate",
  ];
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

/**
 * @param {GpuNode} node
 * @param {(pool: Pool) => number} units
 */
function cardsOf(node, units) {
  return node.pools.reduce((sum, pool) => sum + units(pool) * pool.cardsPerUnit, 0);
}

/** @param {GpuNode} node */
function strandedOn(node) {
  return node.pools.reduce((sum, pool) => sum + pool.stranded.total, 0);
}

/**
 * @param {HTMLElement} drawn
 * @param {GpuNode} node
 */
function shaded(drawn, node) {
  const share = Math.min(strandedOn(node) / DARKEST_CARDS, 1);
  drawn.classList.add("shaded");
  drawn.style.setProperty("--stranded", share.toFixed(2));
  return drawn;
}

/** @param {GpuNode} node */
function warningsOf(node) {
  const warnings = node.state === "ready" ? [] : [spaced(node.state)];
  if (node.hold) {
    warnings.push(`for ${node.hold.for}`);
  }
  if (node.fault) {
    warnings.push(node.fault);
  }
  for (const pool of node.pools) {
    if (pool.phantom) {
      warnings.push(`phantom devices: ${shortResource(pool.resource)}`);
    } else if (causesText(pool.stranded)) {
      warnings.push(`stranded: ${causesText(pool.stranded)}`);
    }
  }
  return warnings;
}

/** @param {GpuNode} node */
function describeNode(node) {
  const model = node.model || "unknown model";
  return [
    element("small", "", node.cards > 0 ? `${node.cards} × ${model}` : model),
    ...node.pools.map((pool) => element("span", "", drawDevices(pool), poolText(pool))),
    ...warningsOf(node).map((warning) => element("span", "alarm", warning)),
  ];
}

/** @param {GpuNode} node */
function nodeText(node) {
  return [node.name, node.model, ...node.pools.map(poolText), ...warningsOf(node)].join("\n");
}

/** @param {GpuNode} node */
function drawTile(node) {
  const tile = link({ node: node.name }, element("b", "", node.name), ...describeNode(node));
  tile.className = "tile";
  return shaded(tile, node);
}

/** @param {GpuNode} node */
function drawCell(node) {
  const used = cardsOf(node, (pool) => pool.used);
  const load = used / (used + cardsOf(node, (pool) => pool.free));
  const mode = node.pools.length > 0 ? node.pools[0].mode : "unknown";
  const stranded = strandedOn(node);
  const text = stranded >= 1 ? String(Math.round(stranded)) : MODE_LETTERS[mode];
  const cell = gauge("a", `cell ${mode}`, text, load);
  if (node.state !== "ready" || node.pools.some((pool) => pool.phantom)) {
    cell.classList.add("flagged");
    cell.append("!");
  }
  cell.setAttribute("href", `#${new URLSearchParams({ node: node.name })}`);
  cell.title = nodeText(node);
  cell.setAttribute("aria-label", cell.title);
  cell.tabIndex = -1;
  return shaded(cell, node);
}

/**
 * The cells are one stop for the Tab key, since thousands would trap the keyboard.
 * @param {HTMLElement} cell
 */
function makeTabStop(cell) {
  for (const old of byId("map").querySelectorAll("[tabindex='0']")) {
    old.setAttribute("tabindex", "-1");
  }
  cell.tabIndex = 0;
}

/** @param {KeyboardEvent} event */
function moveOnMap(event) {
  const cells = [...drawnNodes.values()];
  const columns = getComputedStyle(byId("map")).gridTemplateColumns.split(" ").length;
  const at = cells.findIndex((cell) => cell === event.target);
  /** @type {Record<string, number>} */
  const targets = {
    ArrowLeft: at - 1,
    ArrowRight: at + 1,
    ArrowUp: at - columns,
    ArrowDown: at + columns,
    Home: 0,
    End: cells.length - 1,
  };
  const cell = cells[targets[event.key]];
  if (cell && !event.altKey && !event.metaKey) {
    event.preventDefault();
    if (cell.classList.contains("cell")) {
      makeTabStop(cell);
    }
    cell.focus();
  }
}

/** @param {GpuNode[]} nodes */
function showMap(nodes) {
  const isDense = nodes.length > MOST_TILES;
  const draw = isDense ? drawCell : drawTile;
  const drawnBefore = drawnNodes;
  const focused = [...drawnBefore.values()].find((drawn) => drawn === document.activeElement);
  drawnNodes = new Map();
  for (const node of nodes) {
    const key = JSON.stringify([isDense, node]);
    const drawn = drawnBefore.get(key) || draw(node);
    drawn.dataset.node = node.name;
    drawnNodes.set(key, drawn);
  }
  const cells = [...drawnNodes.values()];
  const heir = focused && cells.find((cell) => cell.dataset.node === focused.dataset.node);
  byId("map").classList.toggle("dense", isDense);
  arrange(byId("map"), cells);
  if (isDense && (heir || !cells.some((cell) => cell.tabIndex === 0))) {
    makeTabStop(heir || cells[0]);
  }
  if (heir) {
    heir.focus({ preventScroll: true });
  }
}

/** @type {Record<string, (node: GpuNode) => string | number>} */
const COLUMNS = {
  Node: (node) => node.name,
  State: (node) => spaced(node.state),
  Model: (node) => node.model,
  Mode: (node) => [...new Set(node.pools.map((pool) => pool.mode))].join(", "),
  Cards: (node) => node.cards,
  Used: (node) => cardsOf(node, (pool) => (pool.phantom ? 0 : pool.used)),
  Free: (node) => cardsOf(node, (pool) => pool.free),
  Stranded: strandedOn,
};

/** @param {GpuNode} node */
function nodeRow(node) {
  const values = Object.values(COLUMNS).map((valueOf) => valueOf(node));
  const texts = values.map((value) => (typeof value === "number" ? figure(value) : value));
  const stranded = shaded(element("span", "amount", figure(strandedOn(node))), node);
  return [nodeLink(node.name), ...texts.slice(1, -1), stranded];
}

/** @param {GpuNode[]} nodes */
function showTable(nodes) {
  const asked = addressed("sort");
  const sort = Object.keys(COLUMNS).includes(asked.replace(/^-/, "")) ? asked : "-Stranded";
  const sign = sort.startsWith("-") ? -1 : 1;
  const sortedBy = sort.replace(/^-/, "");
  const sorted = nodes
    .map((node) => ({ node, value: COLUMNS[sortedBy](node) }))
    .sort((a, b) => sign * (Number(a.value > b.value) - Number(a.value < b.value)));
  const headings = Object.keys(COLUMNS).map((name) => {
    const isAmount = nodes.length > 0 && typeof COLUMNS[name](nodes[0]) === "number";
    const descends = name === sortedBy ? sign > 0 : isAmount;
    const arrow = name === sortedBy && (sign > 0 ? " ↑" : " ↓");
    return link({ view: "table", sort: descends ? `-${name}` : name }, name, arrow);
  });
  const pages = Math.max(Math.ceil(nodes.length / MOST_ROWS), 1);
  const page = Math.min(Math.max(parseInt(addressed("page"), 10) || 1, 1), pages);
  /** @type {(to: number, text: string) => Content} */
  const turn = (to, text) => to >= 1 && to <= pages && link({ view: "table", page: `${to}` }, text);
  const shown = sorted.slice((page - 1) * MOST_ROWS, page * MOST_ROWS);
  const turns = [turn(page - 1, "Previous"), turn(page + 1, "Next")];
  fill(
    byId("table"),
    pages > 1 && element("p", "pages", `Page ${page} of ${pages}`, ...turns),
    table(headings, shown.map(({ node }) => nodeRow(node)))
  );
}

/**
 * @param {GpuNode[]} nodes
 * @param {string[]} words
 * @param {Set<string>} hosts the nodes of the pods that the words found
 */
function showNodes(nodes, words, hosts) {
  const found = nodes.filter((node) => {
    const text = [nodeText(node), node.state, ...node.pools.map((pool) => pool.resource)];
    return hosts.has(node.name) || matches(words, text.join(" "));
  });
  const isTable = addressed("view") === "table";
  byId("table").hidden = !isTable;
  byId("legend").hidden = isTable;
  showMap(isTable ? [] : found);
  if (isTable) {
    showTable(found);
  }
  fill(byId("node-count"), shareText(found.length, nodes.length));
  fill(byId("views"), link({ view: isTable ? "" : "table" }, isTable ? "As a map" : "As a table"));
}
