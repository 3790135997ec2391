// The nodes: tiles with every device for a few, a cell each for many, or a table.
"use strict";

const MOST_TILES = 120;
const MOST_DEVICES_DRAWN = 64;
const DARKEST_CARDS = 8; // stranded on one node

/** @type {Record<string, string>} */
const MODE_LETTERS = { whole: "W", mig: "M", "time-sliced": "T", mps: "P", unknown: "?" };

/** @type {Map<string, {drawn: HTMLElement, source: string}>} What is on the map, by name. */
let drawnNodes = new Map();

/**
 * @param {HTMLElement} made
 * @param {string} className
 * @param {number} load from 0 to 1
 */
function gauge(made, className, load) {
  made.className = className;
  made.style.setProperty("--load", `${Math.round(Math.min(load || 0, 1) * 100)}%`);
  return made;
}

/** @param {Measurements | undefined} measurements */
function showLegend(measurements) {
  const modes = Object.entries(MODE_LETTERS).map(([mode, letter]) =>
    element("span", "", gauge(element("span", "", letter), `cell ${mode}`, 1), ` ${mode}`)
  );
  const marks = [
    "fill: load",
    "red, and a number: stranded cards",
    "!: takes no GPU pods",
    "×: unhealthy",
    "~: estimate",
  ];
  const period = measurements && ageText(measurements.periodSeconds);
  const meters = [
    element("span", "", drawMeter("busy", 0.6), ` mean busy time in ${period}`),
    element("span", "", drawMeter("memory", 0.6), " peak memory"),
    element("span", "", drawMeter("", null), " not measured"),
  ];
  const texts = marks.map((mark) => element("span", "", mark));
  fill(byId("legend"), ...modes, ...texts, ...(period ? meters : []));
}

/**
 * Unless the pool is shared, it draws units and not devices: under dynamic MIG, a card that is
 * partitioned leaves the capacity of the whole ones, and its slices are drawn in its place.
 * @param {Pool} pool
 */
function drawDevices(pool) {
  const count = pool.perDevice ? pool.devices : pool.capacity;
  const replicas = pool.perDevice ? Math.ceil(pool.capacity / pool.devices) : 1;
  const busy = Math.min(Number(pool.used) + (pool.nominated || 0), count - (pool.unhealthy || 0));
  const idle = Math.min(Number(pool.free), count - busy);
  const crowds = pool.perDevice || [
    { devices: busy, used: 1 },
    { devices: idle, used: 0 },
  ];
  const drawn = element("span", "devices");
  for (const { devices, used } of crowds) {
    const share = `${pool.perDeviceEstimated ? "~" : ""}${used}/${replicas}`;
    const text = pool.perDevice ? share : MODE_LETTERS[pool.mode];
    for (let i = 0; i < devices && drawn.childElementCount < MOST_DEVICES_DRAWN; i++) {
      drawn.append(gauge(element("span", "", text), `device ${pool.mode}`, used / replicas));
    }
  }
  while (drawn.childElementCount < Math.min(count, MOST_DEVICES_DRAWN)) {
    drawn.append(element("span", "device lost", "×"));
  }
  if (count > MOST_DEVICES_DRAWN) {
    drawn.append(`and ${figure(count - MOST_DEVICES_DRAWN)} more`);
  }
  return drawn;
}

/** @param {Pool} pool */
function poolText(pool) {
  const name = pool.resource === "nvidia.com/gpu" ? "" : ` ${shortResource(pool.resource)}`;
  const kept = pool.nominated ? `, ${pool.nominated} kept for nominated pods` : "";
  return `${pool.mode}${name.replace(" mig-", " ")}: ${pool.used} used, ${pool.free} free${kept}`;
}

/**
 * Dynamic MIG leaves a pool empty while all its cards are in the other. HAMi's has no figures.
 * @param {GpuNode} node
 */
function poolsOf(node) {
  return node.pools.filter((pool) => pool.used !== null && pool.capacity + pool.used > 0);
}

/** @param {GpuNode} node */
function otherSystemLines({ otherSystem, heldForKai = 0 }) {
  const texts = {
    hami: "shared by HAMi, which alone knows how much is free",
    kai: `${counted(heldForKai, "card")} held for KAI Scheduler to share`,
    virtual_machines: "handed to virtual machines",
  };
  return otherSystem ? [texts[otherSystem]] : [];
}

/** @param {GpuNode} node */
function modesOf(node) {
  return [...new Set(poolsOf(node).map((pool) => pool.mode))];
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
  const warnings = ["ready", node.otherSystem].includes(node.state) ? [] : [spaced(node.state)];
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
  return [...warnings, ...useWarnings(node)];
}

/** @param {GpuNode} node */
function describeNode(node) {
  const model = node.model || "unknown model";
  return [
    element("small", "", node.cards > 0 ? `${node.cards} × ${model}` : model),
    ...poolsOf(node).map((pool) => element("span", "", drawDevices(pool), poolText(pool))),
    ...otherSystemLines(node).map((line) => element("span", "", line)),
    ...drawUse(node),
    ...warningsOf(node).map((warning) => element("span", "alarm", warning)),
  ];
}

/** @param {GpuNode} node */
function nodeText(node) {
  const lines = [...poolsOf(node).map(poolText), ...(node.measuredDevices ? [useText(node)] : [])];
  const notes = [...otherSystemLines(node), ...warningsOf(node)];
  return [node.name, node.model, ...lines, ...notes].join("\n");
}

/** @param {GpuNode} node */
function drawTile(node) {
  const tile = link({ node: node.name }, element("b", "", node.name), ...describeNode(node));
  tile.className = "tile";
  return shaded(tile, node);
}

/** @param {GpuNode} node */
function drawCell(node) {
  const mode = modesOf(node)[0] || "unknown";
  const stranded = strandedOn(node);
  const text = stranded >= 1 ? String(Math.round(stranded)) : MODE_LETTERS[mode];
  const load = node.used / (node.used + node.free);
  const cell = gauge(link({ node: node.name }, text), `cell ${mode}`, load);
  if (node.state !== "ready" || node.pools.some((pool) => pool.phantom)) {
    cell.classList.add("flagged");
    cell.append("!");
  }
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
  const cells = [...byId("map").querySelectorAll("a")];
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
  drawnNodes = new Map();
  for (const node of nodes) {
    const source = JSON.stringify([isDense, node]);
    const before = drawnBefore.get(node.name);
    const drawn = before ? before.drawn : draw(node);
    if (before && before.source !== source) {
      update(drawn, draw(node));
    }
    drawn.dataset.node = node.name;
    drawnNodes.set(node.name, { drawn, source });
  }
  const cells = [...drawnNodes.values()].map(({ drawn }) => drawn);
  const focused = cells.find((cell) => cell === document.activeElement);
  byId("map").classList.toggle("dense", isDense);
  arrange(byId("map"), cells);
  if (isDense) {
    makeTabStop(focused || cells.find((cell) => cell.tabIndex === 0) || cells[0]);
  }
}

/** @type {Record<string, (node: GpuNode) => string | number>} */
const COLUMNS = {
  Node: (node) => node.name,
  State: (node) => spaced(node.state),
  Model: (node) => node.model,
  Mode: (node) => modesOf(node).join(", "),
  Cards: (node) => node.cards,
  Used: (node) => node.used,
  Free: (node) => node.free,
  Stranded: strandedOn,
};

/** @type {typeof COLUMNS} An unknown figure sorts below 0. */
const USE_COLUMNS = {
  Busy: (node) => (busyOn(node) === null ? -1 : Number(busyOn(node))),
  Idle: (node) => ((node.measuredDevices || []).length > 0 ? (node.heldIdle || []).length : -1),
};

/** @param {GpuNode} node */
function useCells(node) {
  const idle = Number(USE_COLUMNS.Idle(node));
  return node.measuredDevices ? [busyText(busyOn(node)), idle < 0 ? "?" : figure(idle)] : [];
}

/** @param {GpuNode} node */
function nodeRow(node) {
  const values = Object.values(COLUMNS).map((valueOf) => valueOf(node));
  const texts = values.map((value) => (typeof value === "number" ? figure(value) : value));
  const stranded = shaded(element("span", "amount", figure(strandedOn(node))), node);
  const isUnknown = !!node.otherSystem && poolsOf(node).length === 0;
  const amounts = isUnknown ? ["-", "-", "-"] : [...texts.slice(-3, -1), stranded];
  return [nodeLink(node.name), ...texts.slice(1, -3), ...amounts, ...useCells(node)];
}

/**
 * Until the user chooses an order, a name that was searched for in full comes first.
 * @param {GpuNode[]} nodes
 * @param {(node: GpuNode) => number} relevanceOf
 */
function showTable(nodes, relevanceOf) {
  const columns = { ...COLUMNS, ...(nodes.some((node) => node.measuredDevices) && USE_COLUMNS) };
  const asked = addressed("sort");
  const isChosen = Object.keys(columns).includes(asked.replace(/^-/, ""));
  const sort = isChosen ? asked : "-Stranded";
  const sign = sort.startsWith("-") ? -1 : 1;
  const sortedBy = sort.replace(/^-/, "");
  const sorted = nodes
    .map((node) => ({ node, value: columns[sortedBy](node) }))
    .sort((a, b) => sign * (Number(a.value > b.value) - Number(a.value < b.value)))
    .map(({ node }) => node);
  const headings = Object.keys(columns).map((name) => {
    const isAmount = nodes.length > 0 && typeof columns[name](nodes[0]) === "number";
    const descends = name === sortedBy ? sign > 0 : isAmount;
    const arrow = name === sortedBy && (sign > 0 ? " ↑" : " ↓");
    return link({ view: "table", sort: descends ? `-${name}` : name }, name, arrow);
  });
  const page = pageOf("table", isChosen ? sorted : ranked(sorted, relevanceOf));
  fill(byId("table"), pager(page), table(headings, page.items.map(nodeRow)));
}

/**
 * @param {GpuNode} node
 * @returns {Subject}
 */
function nodeSubject(node) {
  return {
    names: [node.name],
    text: [nodeText(node), node.state, ...poolsOf(node).map((pool) => pool.resource)].join(" "),
    fields: {
      node: [node.name],
      model: [node.model],
      state: [node.state],
      mode: modesOf(node),
      use: usesOf(node),
    },
  };
}

/**
 * @param {GpuNode[]} nodes
 * @param {Set<string>} hosts the nodes of the pods that the search found
 */
function showNodes(nodes, hosts) {
  const words = searchWords();
  /** @type {(node: GpuNode) => number} */
  const relevanceOf = (node) =>
    words.length > 0 ? relevance(nodeSubject(node), words) || Number(hosts.has(node.name)) : 1;
  const found = ranked(nodes, relevanceOf);
  const isTable = addressed("view") === "table";
  byId("table").hidden = !isTable;
  byId("legend").hidden = isTable;
  showMap(isTable ? [] : found);
  if (isTable) {
    showTable(found, relevanceOf);
  }
  fill(byId("node-count"), shareText(found.length, nodes.length));
  fill(byId("views"), link({ view: isTable ? "" : "table" }, isTable ? "As a map" : "As a table"));
}
