// What the GPUs were measured to do. A figure that is not known is null, and is never drawn as 0.
"use strict";

/** @param {number | null} busy */
function busyText(busy) {
  return busy === null ? "?" : `${Math.round(busy * 100)}%`;
}

/** @param {number | null} bytes */
function gpuMemoryText(bytes) {
  if (!bytes) {
    return bytes === null ? "?" : "0";
  }
  return memoryText(bytes);
}

/** @param {MeasuredDevice} device */
function cardName({ card, instance }) {
  return instance === null ? `${card}` : `${card}, instance ${instance}`;
}

/**
 * @param {GpuNode} node
 * @param {MeasuredDevice} device
 */
function notesOn({ measuredDevices = [], heldIdle = [] }, device) {
  return [
    device.fault,
    heldIdle.includes(measuredDevices.indexOf(device)) && "held and idle",
    device.overloaded && "overloaded",
    device.takenWithoutPod && "in use without a pod",
  ].flatMap((note) => note || []);
}

/**
 * The values of the filter "use:" that find the node.
 * @param {GpuNode} node
 */
function usesOf({ measuredDevices = [], heldIdle = [] }) {
  const isOverloaded = measuredDevices.some((device) => device.overloaded);
  return [heldIdle.length > 0 && "idle", isOverloaded && "overloaded"].flatMap((use) => use || []);
}

/** @param {GpuNode} node */
function useWarnings(node) {
  const notes = (node.measuredDevices || []).flatMap((device) => notesOn(node, device));
  return [...new Set(notes)].map(
    (note) => `${note}: ${counted(notes.filter((each) => each === note).length, "device")}`
  );
}

/**
 * @param {string} kind
 * @param {number | null} share
 */
function drawMeter(kind, share) {
  const meter = element("span", "meter unmeasured", "?");
  return share === null ? meter : gauge(element("span", ""), `meter ${kind}`, share);
}

/** @param {MeasuredDevice} device */
function drawMeters(device) {
  const { meanBusy, peakMemoryBytes: peak, capacityBytes: capacity } = device;
  const memory = drawMeter("memory", peak === null || !capacity ? null : peak / capacity);
  const drawn = element("span", "meters", drawMeter("busy", meanBusy), memory);
  drawn.title =
    `Card ${cardName(device)}: ${busyText(meanBusy)} busy, ` +
    `${gpuMemoryText(peak)} of ${gpuMemoryText(capacity)}`;
  return drawn;
}

/**
 * Null unless every figure is known.
 * @param {(number | null)[]} figures
 */
function meanOf(figures) {
  const known = figures.flatMap((each) => (each === null ? [] : [each]));
  const sum = known.reduce((a, b) => a + b, 0);
  return known.length > 0 && known.length === figures.length ? sum / known.length : null;
}

/** @param {GpuNode} node */
function busyOn({ measuredDevices = [] }) {
  return meanOf(measuredDevices.map((device) => device.meanBusy));
}

/** @param {GpuNode} node */
function useText(node) {
  const devices = node.measuredDevices || [];
  if (devices.length === 0) {
    return "use not measured";
  }
  /** @type {(key: "peakMemoryBytes" | "capacityBytes") => string} */
  const total = (key) => {
    const mean = meanOf(devices.map((device) => device[key]));
    return gpuMemoryText(mean && Math.round(mean * devices.length));
  };
  const all = poolsOf(node).reduce((sum, pool) => sum + (pool.phantom ? 0 : pool.devices), 0);
  const part = devices.length < all ? `, on the ${devices.length} measured of ${all}` : "";
  const memory = `${total("peakMemoryBytes")} of ${total("capacityBytes")}`;
  return `${busyText(busyOn(node))} busy, ${memory}${part}`;
}

/**
 * The meters are a row of their own, as allocation does not say which card each pod has.
 * @param {GpuNode} node
 */
function drawUse(node) {
  const devices = node.measuredDevices;
  const meters = element("span", "devices", ...(devices || []).map(drawMeters));
  return devices ? [element("span", "use", devices.length > 0 && meters, useText(node))] : [];
}

/** @param {GpuNode} node */
function measuredTable(node) {
  const rows = (node.measuredDevices || []).map((device) => [
    cardName(device),
    busyText(device.meanBusy),
    `${gpuMemoryText(device.peakMemoryBytes)} of ${gpuMemoryText(device.capacityBytes)}`,
    notesOn(node, device).join(", "),
  ]);
  return rows.length > 0 && keyed("use", table(["Card", "Busy", "Peak memory", "Note"], rows));
}

/** @param {Pod} pod */
function podUseText({ use }) {
  if (!use || use.attribution === "no_data") {
    return "not measured";
  }
  if (use.attribution === "shared") {
    return use.idle ? "idle" : "not known: its card is shared";
  }
  const busy = use.idle ? "idle" : `${busyText(use.meanBusy)} busy`;
  return `${busy}, ${gpuMemoryText(use.peakMemoryBytes)} at peak`;
}

/** @param {Measurements | undefined} measurements */
function useTotals(measurements) {
  if (!measurements) {
    return [];
  }
  /** @type {(count: number | null, use: string, note: string) => HTMLElement} */
  const total = (count, use, note) =>
    element(
      "div",
      "",
      element("b", "", count === null ? "?" : figure(count)),
      filterLink({ use }, use),
      element("small", "", note)
    );
  return [
    total(measurements.idleDevices, "idle", "and held by a pod"),
    total(measurements.overloadedDevices, "overloaded", "shared devices"),
  ];
}

/** @param {Measurements | undefined} measurements */
function showMeasurements(measurements) {
  const problem = measurements && measurements.problem;
  fill(byId("unmeasured"), !!problem && `Not all GPU use is known: ${problem}.`);
  showLegend(measurements);
}
