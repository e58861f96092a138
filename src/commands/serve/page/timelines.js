// Depth and latency over time, drawn by uPlot. All charts share one pointer and one zoom.

/** @import { Timeline } from "./state.d.ts" */
/** @import Plot from "uplot" */
import { find } from "./dom.js";

const HEIGHT_PX = 190;
const MIN_WIDTH_PX = 260;
/** The arrow keys cross a chart in so many steps. */
const KEY_STEPS = 60;
const ZOOM_STEP = 2;
/** The dark theme inverts each chart whole, so these suit a light ground. */
const AXIS = { stroke: "#5a6472", grid: { stroke: "#e4e7ec", width: 1 }, ticks: { show: false } };
const TIME_UNITS = [
  { name: "h", ms: 3_600_000, from: 7_200_000 },
  { name: "min", ms: 60_000, from: 600_000 },
  { name: "s", ms: 1000, from: 1000 },
  { name: "ms", ms: 1, from: 1 },
  { name: "µs", ms: 0.001, from: 0 },
];

const depthBox = find("#depth .plot", HTMLElement);
const latencyBox = find("#latency .plot", HTMLElement);
const whoseLatency = find("#latency select", HTMLSelectElement);

/** @type {Timeline[]} The depth, and then the latency of each consumer. */
let timelines = [];
/** @type {Plot[]} */
let plots = [];
let durationMs = 0;
/** @type {{ min: number, max: number }} The span of time that is shown. */
let span = { min: 0, max: 0 };

export function startTimelines() {
  new ResizeObserver(() => plots.forEach((plot) => plot.setSize(size()))).observe(depthBox);
  whoseLatency.addEventListener("change", drawBoth);
  depthBox.addEventListener("keydown", followKey);
  latencyBox.addEventListener("keydown", followKey);
}

/** @param {Timeline[] | null} latest */
export function showTimelines(latest) {
  if (latest === null || JSON.stringify(latest) === JSON.stringify(timelines)) return;
  timelines = latest;
  if (timelines[0].durationMs !== durationMs) {
    durationMs = timelines[0].durationMs;
    span = { min: 0, max: durationMs };
  }
  const chosen = whoseLatency.value;
  const titles = timelines.slice(1).map(({ title }) => title);
  whoseLatency.replaceChildren(...titles.map((title) => new Option(title, title, false, title === chosen)));
  drawBoth();
}

function drawBoth() {
  plots.forEach((plot) => plot.destroy());
  plots = [draw(timelines[0], depthBox)];
  const latency = timelines.find(({ title }) => title === whoseLatency.value);
  find("#latency", HTMLElement).hidden = !latency;
  if (latency) plots.push(draw(latency, latencyBox));
}

function size() {
  return { width: Math.max(depthBox.clientWidth, MIN_WIDTH_PX), height: HEIGHT_PX };
}

/**
 * A line from before is dotted. One that would hide another lets that show through.
 * @param {Timeline["lines"]} lines
 * @param {number} index
 */
function dashes(lines, index) {
  if (lines[index].isBefore) return [2, 3];
  const points = JSON.stringify(lines[index].points);
  const hidden = lines.slice(0, index).filter((other) => JSON.stringify(other.points) === points).length;
  return hidden > 0 ? [12, 12 * hidden] : undefined;
}

/**
 * @param {Timeline} timeline
 * @param {HTMLElement} box
 */
function draw({ isLogarithmic, isTime, lines }, box) {
  const show = isTime ? time : count;
  /** @type {Plot.Series[]} */
  const series = lines.map(({ design, colour, isBefore }, index) => ({
    label: isBefore ? `before: ${design}` : design,
    stroke: colour,
    width: 2,
    dash: dashes(lines, index),
    points: { show: false },
    value: (_, value) => show(value),
  }));
  /** @type {Plot.Options} */
  const options = {
    ...size(),
    series: [{ label: "at", value: (_, value) => time(value) }, ...series],
    scales: { x: { time: false, ...span }, y: verticalScale(isLogarithmic, isTime) },
    axes: [
      { ...AXIS, size: 30, space: 70, values: (_, ticks) => ticks.map(time) },
      { ...AXIS, size: 60, values: (_, ticks) => ticks.map(show), ...(isLogarithmic && { splits: powersOfTen }) },
    ],
    cursor: { y: false, sync: { key: "timelines", setSeries: false }, bind: { dblclick: () => showAll } },
    legend: { markers: { dash: (_, index) => (lines[index - 1]?.isBefore ? "dotted" : "solid") } },
    hooks: { setScale: [rememberZoom] },
  };
  const tables = lines.map(({ points }) => /** @type {Plot.AlignedData} */ ([
    points.map(([at]) => at),
    // A logarithmic axis of time has no place for a latency of zero.
    points.map(([, value]) => (isLogarithmic && isTime && value === 0 ? null : value)),
  ]));
  return new uPlot(options, uPlot.join(tables), box);
}

/**
 * @param {boolean} isLogarithmic
 * @param {boolean} isTime
 * @returns {Plot.Scale}
 */
function verticalScale(isLogarithmic, isTime) {
  const [LINEAR, LOGARITHMIC, LOGARITHMIC_FROM_ZERO] = /** @type {const} */ ([1, 3, 4]);
  if (isLogarithmic && isTime) return { distr: LOGARITHMIC };
  return { distr: isLogarithmic ? LOGARITHMIC_FROM_ZERO : LINEAR, range: (_, _min, max) => [0, max * 1.05 || 1] };
}

/** @type {(plot: Plot, axis: number, min: number, max: number) => number[]} */
function powersOfTen(_plot, _axis, min, max) {
  const ticks = min > 0 ? [] : [0];
  for (let power = min > 0 ? Math.ceil(Math.log10(min)) : 1; 10 ** power <= max; power++) ticks.push(10 ** power);
  return ticks;
}

/** @type {(plot: Plot, scale: string) => void} */
function rememberZoom(plot, scale) {
  const { min, max } = plot.scales.x;
  if (scale === "x" && min !== undefined && max !== undefined) span = { min, max };
}

/**
 * @param {number} min
 * @param {number} max
 */
function zoomTo(min, max) {
  plots.forEach((plot) => plot.setScale("x", { min: Math.max(min, 0), max: Math.min(max, durationMs) }));
}

function showAll() {
  zoomTo(0, durationMs);
  return null;
}

/** @param {KeyboardEvent} event */
function followKey(event) {
  const [plot] = plots;
  if (!plot || event.ctrlKey || event.metaKey || event.altKey) return;
  const width = plot.over.clientWidth;
  const pointer = (plot.cursor.left ?? -1) < 0 ? width / 2 : (plot.cursor.left ?? 0);
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const factor = { "+": 1 / ZOOM_STEP, "=": 1 / ZOOM_STEP, "-": ZOOM_STEP }[event.key];
  if (step !== undefined) {
    const left = Math.min(Math.max(pointer + (step * width) / KEY_STEPS, 0), width - 1);
    plots.forEach((each) => each.setCursor({ left, top: 0 }));
  } else if (factor !== undefined) {
    const at = plot.posToVal(pointer, "x");
    zoomTo(at - (at - span.min) * factor, at + (span.max - at) * factor);
  } else if (event.key === "0") {
    showAll();
  } else {
    return;
  }
  event.preventDefault();
}

/** @param {number | null | undefined} value */
function count(value) {
  if (value === null || value === undefined) return "–";
  return value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}

/** @param {number | null | undefined} ms */
function time(ms) {
  if (!ms) return count(ms);
  const unit = TIME_UNITS.find(({ from }) => ms >= from) ?? TIME_UNITS[0];
  return `${count(ms / unit.ms)} ${unit.name}`;
}
