// Slack's native chart, with its series as grouped bars or as lines.

import { el, set } from "./dom.js";
import { zoomable } from "./zoom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [400, 290, 62, 10, 190];
const figure = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const colour = (index) => `hsl(${205 + index * 137} 65% var(--series-lightness))`;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity));
  return node;
}

function legendEntry({ name }, index) {
  const swatch = el("span.swatch");
  set(swatch.style, { background: colour(index) });
  return el("span", swatch, name);
}

function drawing({ title, chart: { type, axis_config: axes, series } }) {
  const values = series.flatMap(({ data }) => data.map((point) => point.value));
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const step = (WIDTH - LEFT) / axes.categories.length;
  const x = (label) => LEFT + step * (axes.categories.indexOf(label) + 0.5);
  const y = (value) => BOTTOM - ((value - low) / (high - low || 1)) * (BOTTOM - TOP);

  function bars({ name, data }, index) {
    const width = (step * 0.8) / series.length;
    return data.map(({ label, value }) => {
      const box = { x: x(label) - step * 0.4 + index * width, y: y(Math.max(value, 0)), height: Math.abs(y(value) - y(0)) };
      return svg("rect", { ...box, width, fill: colour(index) }, svg("title", {}, `${name}, ${label}: ${value}`));
    });
  }

  function line({ data }, index) {
    const points = data.map(({ label, value }) => `${x(label)},${y(value)}`).join(" ");
    return svg("polyline", { points, fill: "none", stroke: colour(index), "stroke-width": 2 });
  }

  const levels = [low, (low + high) / 2, high].map((value) => [
    svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value), stroke: "var(--line)" }),
    svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, figure.format(value)),
  ]);
  const labels = axes.categories.map((label) =>
    svg("text", { transform: `translate(${x(label) + 4} ${BOTTOM + 12}) rotate(-45)`, "text-anchor": "end" }, label),
  );
  const marks = series.map(type === "bar" ? bars : line);
  const plot = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }, levels, labels, marks);
  return el("div.chart", el("strong", title), plot, el("div.context", series.map(legendEntry)));
}

export const chart = (block) => el("figure", zoomable(block.title, () => drawing(block)));
