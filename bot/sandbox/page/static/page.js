// The page: a channel, the bot's DM and Home, one open thread and one dialog.

import { blocks } from "./blocks.js";
import { el, mrkdwn, names, set } from "./text.js";

const $ = (selector, within = document) => within.querySelector(selector);
const [channelPane, threadPane, dialog] = [$("#channel"), $("#thread"), $("#dialog")];
const socket = new WebSocket(`ws://${location.host}/socket`);
const send = (act) => socket.send(JSON.stringify(act));

let state;
let place; // A channel's id, or "home".
let thread = null;
let pressedButton = false; // Since the last question.
let problemTimer;
const read = new Map(); // How many messages each channel held when it was last open.

const channel = () => state.channels.find((each) => each.id === place);
const botName = () => state.users[state.bot];

function go(toPlace, toThread = null) {
  if (toPlace === "home") send({ do: "open", tab: "home" });
  else if (toPlace !== place && toPlace.startsWith("D")) send({ do: "open", tab: "messages" });
  [place, thread, pressedButton] = [toPlace, toThread, false];
  draw();
}

function complain(text, lasting = false) {
  set($("#problem"), { textContent: text }).togglePopover(true);
  clearTimeout(problemTimer);
  if (!lasting) problemTimer = setTimeout(() => $("#problem").togglePopover(false), 6000);
}

/** Show [key, build] items. A node whose key stays is left alone, so it keeps its focus and its page. */
function show(parent, items) {
  const old = new Map([...parent.children].map((node) => [node.key, node]));
  const nodes = items.map(([key, build]) => old.get(key) ?? set(build(), { key }));
  for (const node of old.values()) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, index) => parent.children[index] === node || parent.insertBefore(node, parent.children[index]));
}

function fileCard(file) {
  const size = file.size < 1000 ? `${file.size} bytes` : `${Math.round(file.size / 1000)} kB`;
  const kind = el("span.kind", file.name.split(".").pop().toUpperCase());
  return set(el("a.file", kind, el("span", el("strong", file.title), el("small", size))), { href: `/files/${file.id}` });
}

function messageNode(message, footer) {
  const where = { channel: place, ts: message.ts };
  const press = (act) => {
    pressedButton = true;
    send({ ...act, ...where });
  };
  const name = state.users[message.author];
  const fromBot = message.author === state.bot;
  const time = new Date(message.ts * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  const shortcut = (label) =>
    set(el("button.shortcut", label), { onclick: () => send({ do: "shortcut", name: label, ...where }) });
  return el(
    message.ephemeral ? "article.ephemeral" : "article",
    fromBot ? set(el("img.avatar"), { src: "/static/icon.svg", alt: "" }) : el("div.avatar", name[0]),
    el(
      "div.body",
      el("div.byline", el("strong", name), fromBot && el("span.tag", "APP"), el("small", time),
        message.ephemeral && el("small", "Only visible to you"), !fromBot && state.shortcuts.map(shortcut)),
      message.blocks.length ? blocks(message.blocks, press) : el("div.words", mrkdwn(message.text)),
      message.files.length > 0 && el("div.files", message.files.map(fileCard)),
      footer,
    ),
  );
}

function rootItem(message) {
  const count = channel().messages.filter((each) => each.thread === message.ts && !each.ephemeral).length;
  const label = count ? `${count} ${count === 1 ? "reply" : "replies"}` : "Reply";
  const opener = () => !message.ephemeral && set(el("button.replies", label), { onclick: () => go(place, message.ts) });
  return [`${message.ts} ${message.version} ${count}`, () => messageNode(message, opener())];
}

function welcome() {
  const how = channel().dm ? "Send a question" : `Mention @${botName()}, type ${state.commands[0].command} help`;
  const pick = state.questions.length ? ", or pick a question below" : "";
  return el("div.welcome", el("h3", "Ask about your data"), `${how}${pick}. The answer comes in a thread.`);
}

function say(text, ts) {
  send({ do: "say", channel: place, ts, text });
  pressedButton = false;
}

/** When a pane gains a message, or shows another conversation, scroll one of its nodes to the top. */
function follow(pane, conversation, index) {
  const nodes = $(".messages", pane).children;
  const mark = `${conversation} ${nodes.length}`;
  if (pane.mark !== mark) nodes[index]?.scrollIntoView();
  pane.mark = mark;
}

function drawSamples(pane, questions, ask) {
  const chip = (text) => [text, () => set(el("button.chip", text), { onclick: () => ask(text) })];
  show($(".samples", pane), questions.map(chip));
}

function placeItem(id, sign, label, messages = []) {
  if (id === place) read.set(id, messages.length);
  const unread = messages.length - (read.get(id) ?? 0);
  const parts = () => [set(el("span.sign", sign), { ariaHidden: true }), label, unread > 0 && el("span.unread", unread)];
  const build = () => set(el("button", parts()), { onclick: () => go(id), ariaCurrent: id === place });
  return [`${id} ${id === place} ${unread}`, build];
}

function drawPlaces() {
  const conversations = state.channels.map(({ id, dm, messages }) => placeItem(id, dm ? "●" : "#", names.get(id), messages));
  show($("#places"), [...conversations, placeItem("home", "⌂", "Home")]);
}

function drawChannel() {
  const isHome = place === "home";
  channelPane.classList.toggle("home", isHome);
  $("h2", channelPane).textContent = isHome ? "Home" : `${channel().dm ? "" : "# "}${names.get(place)}`;
  if (isHome) {
    const { home } = state;
    const tab = () => blocks(home.blocks, (act) => send({ ...act, view: home.id }));
    show($(".messages", channelPane), home ? [[home.hash, tab]] : []);
    return follow(channelPane, place, 0);
  }
  const roots = channel().messages.filter((message) => !message.thread);
  show($(".messages", channelPane), [[place, welcome], ...roots.map(rootItem)]);
  follow(channelPane, place, roots.length);
  $("textarea", channelPane).placeholder = channel().dm ? "Ask a question" : `@${botName()} and your question`;
  drawSamples(channelPane, state.questions, (text) => say(channel().dm ? text : `@${botName()} ${text}`, null));
}

function drawThread() {
  threadPane.hidden = !thread;
  if (!thread) return;
  const messages = channel().messages.filter((message) => [message.ts, message.thread].includes(thread));
  show($(".messages", threadPane), messages.map((each) => [`${each.ts} ${each.version}`, () => messageNode(each)]));
  const namesAgent = messages[0]?.text.includes("--agent"); // The follow-ups are for the default one.
  drawSamples(threadPane, namesAgent ? [] : state.follow_ups, (text) => say(text, thread));
  // A report is read from its start, so the question stays in view rather than the last line.
  follow(threadPane, thread, messages.findLastIndex((each) => pressedButton || each.ephemeral || each.author === state.me));
}

const inputs = () => [...dialog.querySelectorAll(".input")];

function dialogForm(view) {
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

function drawDialog() {
  const view = state.dialog;
  show(dialog, view ? [[view.hash, () => dialogForm(view)]] : []);
  for (const input of inputs()) $(".error", input).textContent = view.errors[input.blockId] ?? "";
  if (!view) dialog.close();
  else if (!dialog.open) dialog.showModal();
}

function draw() {
  for (const [id, name] of Object.entries(state.users)) names.set(id, name);
  for (const { id, name, dm } of state.channels) names.set(id, dm ? botName() : name);
  place ??= state.channels[0].id;
  $("#notice").textContent = state.notice;
  drawPlaces();
  drawChannel();
  drawThread();
  drawDialog();
}

socket.onmessage = ({ data }) => {
  const news = JSON.parse(data);
  if (news.problem) complain(news.problem);
  state = news.state ?? state;
  if (news.thread && place !== "home") thread = news.thread;
  draw();
};
socket.onclose = () => complain("The demo has stopped. Start it again, then reload this page.", true);

for (const pane of [channelPane, threadPane]) {
  const [form, box] = [$("form", pane), $("textarea", pane)];
  form.onsubmit = (event) => {
    event.preventDefault();
    if (box.value.trim()) say(box.value.trim(), pane === threadPane ? thread : null);
    box.value = "";
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
}

$("#close-thread").onclick = () => go(place);
dialog.oncancel = (event) => {
  event.preventDefault();
  send({ do: "close" });
};

// A link to a Slack message leads to its thread on this page.
document.onclick = (event) => {
  const href = event.target.closest("a")?.href;
  if (!href?.startsWith(state.workspace_url)) return;
  event.preventDefault();
  const [, channelId, seconds, micros] = href.match(/archives\/(\w+)\/p(\d+)(\d{6})/) ?? [];
  if (channelId) go(channelId, new URL(href).searchParams.get("thread_ts") ?? `${seconds}.${micros}`);
};
