// The files that wait in a pane's message box until its next message is sent.

import { $, el, set } from "./dom.js";

const MAX_BYTES = 30e6; // More than the bot reads, so that its refusal can be tried too.
const waiting = new Map();

const base64Of = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });

function hold(pane, files) {
  waiting.set(pane, files);
  const chip = (file) =>
    set(el("button.chip", `${file.name} ✕`), {
      ariaLabel: `Remove ${file.name}`,
      onclick: () => hold(pane, files.filter((each) => each !== file)),
    });
  $(".attached", pane).replaceChildren(...files.map(chip));
}

export function offerAttaching(pane, complain) {
  const picker = $("input[type=file]", pane);
  hold(pane, []);
  $(".attach", pane).onclick = () => picker.click();
  picker.onchange = () => {
    const files = [...waiting.get(pane), ...picker.files];
    picker.value = "";
    if (files.reduce((sum, file) => sum + file.size, 0) > MAX_BYTES) complain("The demo takes 30 MB with one message.");
    else hold(pane, files);
  };
}

export const hasFiles = (pane) => waiting.get(pane).length > 0;

export function takeFiles(pane) {
  const files = waiting.get(pane);
  hold(pane, []);
  return Promise.all(files.map(async (file) => ({ name: file.name, data: await base64Of(file) })));
}
