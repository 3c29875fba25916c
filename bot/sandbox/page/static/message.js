// One message: its author, its blocks and its files.

import { fileAddress } from "./address.js";
import { blocks } from "./blocks.js";
import { el, set } from "./dom.js";
import { mrkdwn } from "./text.js";

function fileCard(file) {
  const size = file.size < 1000 ? `${file.size} bytes` : `${Math.round(file.size / 1000)} kB`;
  const kind = el("span.kind", file.name.split(".").pop().toUpperCase());
  return set(el("a.file", kind, el("span", el("strong", file.title), el("small", size))), { href: fileAddress(file.id) });
}

function avatar(author, state) {
  if (author === state.bot) return set(el("img.avatar"), { src: "/static/icon.svg", alt: "" });
  const node = set(el("div.avatar", state.users[author][0]), { ariaHidden: true });
  node.style.background = `hsl(${150 + Object.keys(state.users).indexOf(author) * 75} 55% 32%)`;
  return node;
}

/** `act` tells the bot of something done with this message. */
export function messageNode(message, state, act, footer) {
  const fromBot = message.author === state.bot;
  const time = new Date(message.ts * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  const shortcut = (name) => set(el("button.shortcut", name), { onclick: () => act({ do: "shortcut", name }) });
  return el(
    message.ephemeral ? "article.ephemeral" : "article",
    avatar(message.author, state),
    el("div.byline", el("strong", state.users[message.author]), fromBot && el("span.tag", "APP"), el("small", time),
      message.ephemeral && el("small", "Only visible to you"), !fromBot && state.shortcuts.map(shortcut)),
    el(
      "div.body",
      message.blocks.length ? blocks(message.blocks, act) : el("div.words", mrkdwn(message.text)),
      message.files.length > 0 && el("div.files", message.files.map(fileCard)),
      footer,
    ),
  );
}
