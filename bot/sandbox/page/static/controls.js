// Buttons, menus and fields. `send` tells the bot about one; a field's `read` gives its value.

import { el, set } from "./dom.js";
import { link, names, textObject } from "./text.js";

// Slack may cut a button's label at about 30 characters, and gives no tooltip.
const cut = (label) => ([...label].length > 30 ? `${[...label].slice(0, 29).join("")}…` : label);

function button(element, send, spec = "button", label = cut(element.text.text)) {
  const node = set(el(element.style ? `${spec}.${element.style}` : spec, label), { type: "button" });
  node.onclick = () => {
    if (element.confirm && !confirm(element.confirm.text.text)) return;
    send({ do: "click", value: element.value });
  };
  return element.url ? link(element.url, node) : node;
}

function feedback(element, send) {
  const thumb = (side, sign) =>
    set(button(side, send, "button.quiet", sign), { title: side.text.text, ariaLabel: side.text.text });
  return el("span", thumb(element.positive_button, "👍"), thumb(element.negative_button, "👎"));
}

function textField(element) {
  const type = { timepicker: "time", datepicker: "date", number_input: "number" }[element.type] ?? "text";
  const node = element.multiline ? set(el("textarea"), { rows: 4 }) : set(el("input"), { type });
  return set(node, {
    value: element.initial_value ?? element.initial_time ?? element.initial_date ?? "",
    placeholder: element.placeholder?.text ?? "",
    maxLength: element.max_length ?? 3000,
    read: () => node.value,
  });
}

function choices(element) {
  const groups = element.option_groups ?? (element.options && [element]);
  if (groups) return groups.flatMap((group) => group.options);
  const ids = element.type.includes("users") ? /^U/ : /^[CD]/;
  return [...names].filter(([id]) => ids.test(id)).map(([value, text]) => ({ value, text: { text } }));
}

function chosen(element) {
  const initial = Object.keys(element).find((key) => key.startsWith("initial_"));
  return [element[initial] ?? []].flat().map((each) => each.value ?? each);
}

function menu(element) {
  const isMore = element.type === "overflow";
  const prompt = set(el("option", isMore ? "⋯" : (element.placeholder?.text ?? "Choose…")), { value: "", disabled: true, hidden: true });
  const options = choices(element).map(({ text, value }) => set(el("option", text.text), { value }));
  const node = el(isMore ? "select.more" : "select", prompt, options);
  return set(node, { value: chosen(element)[0] ?? "", ariaLabel: isMore ? "More" : prompt.textContent, read: () => node.value });
}

let groups = 0;

function boxes(element) {
  const type = element.type === "radio_buttons" ? "radio" : "checkbox";
  const name = `group-${groups++}`;
  const rows = choices(element).map(({ text, value, description }) => {
    const box = set(el("input"), { type, name, value, checked: chosen(element).includes(value) });
    return el("label", box, el("span", textObject(text), description && el("small", textObject(description))));
  });
  const node = el("div.boxes", rows);
  const values = () => [...node.querySelectorAll(":checked")].map((box) => box.value);
  return set(node, { read: () => (type === "radio" ? (values()[0] ?? "") : values()) });
}

export function field({ type, ...rest }) {
  const draw = /^multi_|^radio|^check/.test(type) ? boxes : /select$|^overflow/.test(type) ? menu : textField;
  return draw({ type, ...rest });
}

export function control(element, block, sendFrom) {
  const send = (act) => sendFrom({ ...act, block_id: block.block_id, action_id: element.action_id });
  if (element.type === "feedback_buttons") return feedback(element, send);
  if (element.type.endsWith("button")) return button(element, send);
  const node = field(element);
  // A menu of actions goes back to its placeholder, or the same action could not be chosen again.
  const isActionMenu = node.matches("select") && block.type !== "input" && !chosen(element).length;
  node.onchange = () => {
    send({ do: "choose", value: node.read() });
    if (isActionMenu) node.value = "";
  };
  return node;
}
