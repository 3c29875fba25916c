// The bar that switches between the people of the workspace.

import { switchTo } from "./address.js";
import { $, el, set, show } from "./dom.js";

export function drawPeople({ people, me }) {
  const button = ({ id, name }) => set(el("button", name), { ariaPressed: id === me, onclick: () => switchTo(id) });
  $("#people").hidden = people.length < 2;
  show($("#switch"), people.map((person) => [person.id, () => button(person)]));
  $("#hint").textContent = people.find(({ id }) => id === me).hint;
}
