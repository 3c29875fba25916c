// The dialog that the bot has opened, if any.

import { blocks } from "./blocks.js";
import { $, el, set, show } from "./dom.js";

const dialog = $("#dialog");
const inputs = () => [...dialog.querySelectorAll(".input")];

function dialogForm(view, send) {
  const close = set(el("button", view.close?.text ?? "Close"), { type: "button", onclick: () => send({ do: "close" }) });
  const form = el(
    "form",
    el("header", set(el("h2", view.title.text), { id: "dialog-title" })),
    blocks(view.blocks, (act) => send({ ...act, view: view.id })),
    el("footer", close, view.submit && el("button.primary", view.submit.text)),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    send({ do: "submit", values: Object.fromEntries(inputs().map((input) => [input.blockId, input.read()])) });
  };
  return form;
}

export function drawDialog(view, send) {
  dialog.oncancel = (event) => {
    event.preventDefault();
    send({ do: "close" });
  };
  show(dialog, view ? [[view.hash, () => dialogForm(view, send)]] : []);
  for (const input of inputs()) $(".error", input).textContent = view.errors[input.blockId] ?? "";
  if (!view) dialog.close();
  else if (!dialog.open) dialog.showModal();
}
