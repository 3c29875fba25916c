// Block Kit, drawn roughly as Slack draws it.

import { fileAddress } from "./address.js";
import { chart } from "./chart.js";
import { control, field } from "./controls.js";
import { el, set } from "./dom.js";
import { link, richText, textObject } from "./text.js";
import { zoomable } from "./zoom.js";

function image(block) {
  if (!block.slack_file) return el("span.faint", block.alt_text); // The page fetches nothing from outside.
  const id = block.slack_file.id ?? block.slack_file.url.split("/").pop();
  return set(el("img"), { src: fileAddress(id), alt: block.alt_text });
}

function figure(block) {
  const picture = block.slack_file ? zoomable(block.title?.text ?? block.alt_text, () => el("div.picture", image(block))) : image(block);
  return el("figure", block.title && el("figcaption", block.title.text), picture);
}

function table(block) {
  const [head, ...body] = block.rows;
  const isNumeric = (column) => body.some((row) => row[column].type === "raw_number");
  const cell = (tag) => (content, column) => {
    const node = el(tag, el("div.cell", content.type === "rich_text" ? richText(content) : content.text));
    node.style.textAlign = block.column_settings?.[column]?.align ?? (isNumeric(column) ? "right" : "left");
    return node;
  };
  const rows = body.map((row) => el("tr", row.map(cell("td"))));
  return el("div.table", el("table", el("thead", el("tr", head.map(cell("th")))), el("tbody", rows)));
}

function dataTable(block) {
  const grid = table(block);
  const rows = [...grid.querySelector("tbody").rows];
  const size = block.page_size ?? 5;
  const [back, position, next] = [el("button.quiet", "Previous"), el("span"), el("button.quiet", "Next")];
  function turnTo(first) {
    rows.forEach((row, index) => (row.hidden = index < first || index >= first + size));
    position.textContent = `${first + 1}–${Math.min(first + size, rows.length)} of ${rows.length}`;
    set(back, { disabled: first === 0, onclick: () => turnTo(first - size) });
    set(next, { disabled: first + size >= rows.length, onclick: () => turnTo(first + size) });
  }
  turnTo(0);
  return el("div", el("div.context", block.caption), grid, rows.length > size && el("div.pager", back, position, next));
}

const status = (state) => set(el(`span.status.${state}`), { role: "img", ariaLabel: state.replace("_", " ") });

function task(card) {
  const sources = card.sources?.map((source) => el("div", link(source.url, source.text)));
  const more = el("div.faint", richText(card.details), richText(card.output), sources);
  return el("div.task", status(card.status), el("div", card.title, more));
}

function plan(block) {
  const state = block.tasks.some((card) => card.status === "in_progress") ? "in_progress" : "complete";
  return el("div.plan", el("div.task", status(state), el("strong", block.title)), block.tasks.map(task));
}

function input(block, send) {
  const node = block.dispatch_action ? control(block.element, block, send) : field(block.element);
  set(node, { ariaLabel: block.label.text, required: !block.optional });
  const label = el("strong", block.label.text, block.optional && el("span.faint", " (optional)"));
  const box = el("div.input", label, node, block.hint && el("small", block.hint.text), el("small.error"));
  return set(box, { blockId: block.block_id, read: node.read });
}

function section(block, send) {
  const fields = block.fields && el("div.fields", block.fields.map((text) => el("div", textObject(text))));
  const extra = block.accessory;
  const accessory = extra && (extra.type === "image" ? image(extra) : control(extra, block, send));
  return el("div.section", el("div.words", textObject(block.text), fields), accessory);
}

function container(block, send) {
  const title = el("summary", textObject(block.title) ?? richText(block.rich_text_title));
  return set(el("details", title, blocks(block.child_blocks, send)), { open: !block.default_collapsed });
}

const actions = (block, send) => el("div.actions", block.elements.map((each) => control(each, block, send)));
const remark = (part) => el("span", part.type === "image" ? image(part) : textObject(part));

const BLOCKS = {
  actions,
  container,
  context: (block) => el("div.context", block.elements.map(remark)),
  context_actions: actions,
  data_table: dataTable,
  data_visualization: (block) => (block.chart.series ? chart(block) : undrawn(block)),
  divider: () => el("hr"),
  header: (block) => el("h3", block.text.text),
  image: figure,
  input,
  plan,
  rich_text: richText,
  section,
  table,
  task_card: task,
};
const undrawn = (block) => el("div.context", `This page cannot draw a ${block.type} block.`);

export const blocks = (list, send) => el("div.blocks", list.map((each) => (BLOCKS[each.type] ?? undrawn)(each, send)));
