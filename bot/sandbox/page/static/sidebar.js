// The list of conversations, with their unread counts. On a phone it is folded behind a button.

import { $, el, set, show } from "./dom.js";
import { names } from "./text.js";

const [sidebar, openers] = [$("nav"), document.querySelectorAll(".open-sidebar")];

function unfold(isOpen) {
  sidebar.classList.toggle("open", isOpen);
  for (const opener of openers) opener.ariaExpanded = isOpen;
  if (isOpen) $("button", sidebar).focus();
}

/** Count the messages since a channel was last open. The mark is stored, since a switch reloads the page. */
function countUnread({ id, messages }, me, isOpen) {
  const key = `read ${me} ${id}`;
  if (isOpen && messages.length) sessionStorage.setItem(key, messages.at(-1).ts);
  return messages.filter(({ ts, author }) => author !== me && ts > (sessionStorage.getItem(key) ?? "")).length;
}

export function drawSidebar(state, place, go) {
  function item({ id, sign, label, unread }) {
    const parts = () => [set(el("span.sign", sign), { ariaHidden: true }), label, unread > 0 && el("span.unread", unread)];
    const build = () => set(el("button", parts()), { onclick: () => go(id), ariaCurrent: id === place });
    return [`${id} ${id === place} ${unread}`, build];
  }
  const conversations = state.channels.map((channel) => ({
    id: channel.id,
    sign: channel.dm ? "●" : "#",
    label: names.get(channel.id),
    unread: countUnread(channel, state.me, channel.id === place),
  }));
  show($("#places"), [...conversations, { id: "home", sign: "⌂", label: "Home" }].map(item));
  $("#notice").textContent = state.notice;
  const total = conversations.reduce((sum, { unread }) => sum + unread, 0);
  for (const opener of openers) $(".unread", opener).textContent = total || "";
}

for (const opener of openers) opener.onclick = () => unfold(true);
sidebar.onclick = $("#shade").onclick = () => unfold(false);
document.addEventListener("keydown", (event) => event.key === "Escape" && unfold(false));
