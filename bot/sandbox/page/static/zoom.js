// A chart that opens large on a tap. Another tap closes it, and so does Escape.

import { $, el, set } from "./dom.js";

const zoom = $("#zoom");
zoom.onclick = () => zoom.close();

/** `draw` is called for the small chart, and again for each large one. */
export function zoomable(title, draw) {
  function open() {
    $(".stage", zoom).replaceChildren(draw());
    set(zoom, { ariaLabel: title }).showModal();
    $(".stage", zoom).scrollTo(0, 0);
  }
  return set(el("button.zoomable", draw()), { type: "button", ariaLabel: `Enlarge: ${title}`, onclick: open });
}
