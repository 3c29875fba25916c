// The page: one person's channels, DM and Home, and one open thread.

import { opened, rememberPlace, socketAddress } from "./address.js";
import { hasFiles, offerAttaching, takeFiles } from "./attach.js";
import { blocks } from "./blocks.js";
import { drawDialog } from "./dialog.js";
import { $, el, set, show } from "./dom.js";
import { messageNode } from "./message.js";
import { drawPeople } from "./people.js";
import { drawSidebar } from "./sidebar.js";
import { names } from "./text.js";

const [channelPane, threadPane] = [$("#channel"), $("#thread")];
const socket = new WebSocket(socketAddress);
const send = (act) => socket.send(JSON.stringify(act));

let state;
let place; // A channel's id, or "home".
let thread = null;
let asked = null; // The thread of the last question, until the bot replies in it.
let pressedButton = false; // Since the last question.
let problemTimer;

const channel = () => state.channels.find((each) => each.id === place);
const repliesTo = (ts) => channel()?.messages.filter((message) => message.thread === ts) ?? [];
const botName = () => state.users[state.bot];

function go(toPlace, toThread = null) {
  if (toPlace === "home") send({ do: "open", tab: "home" });
  else if (toPlace !== place && toPlace.startsWith("D")) send({ do: "open", tab: "messages" });
  [place, thread, asked, pressedButton] = [toPlace, toThread, null, false];
  draw();
}

function complain(text, lasting = false) {
  set($("#problem"), { textContent: text }).togglePopover(true);
  clearTimeout(problemTimer);
  if (!lasting) problemTimer = setTimeout(() => $("#problem").togglePopover(false), 6000);
}

const canOpen = (id) => id === "home" || state.channels.some((each) => each.id === id);

/** Go to the place in the address. After a switch of people it may be one that this person cannot see. */
function arrive() {
  if (canOpen(opened.place)) return go(opened.place, opened.thread);
  const ownDm = opened.place?.startsWith("D") && state.channels.find((each) => each.dm);
  go((ownDm || state.channels[0]).id);
}

function drawMessage(message, footer) {
  const act = (what) => {
    pressedButton = true;
    send({ ...what, channel: place, ts: message.ts });
  };
  return messageNode(message, state, act, footer);
}

function rootItem(message) {
  const count = repliesTo(message.ts).filter((each) => !each.ephemeral).length;
  const label = count ? `${count} ${count === 1 ? "reply" : "replies"}` : "Reply";
  const opener = () => !message.ephemeral && set(el("button.replies", label), { onclick: () => go(place, message.ts) });
  return [`${message.ts} ${message.version} ${count}`, () => drawMessage(message, opener())];
}

function welcome() {
  const how = channel().dm ? "Write to the bot" : `Mention @${botName()}, type ${state.commands[0].command} help`;
  const pick = state.questions.length ? ", or pick a question below" : "";
  const isPrivate = channel().has_guest && !channel().dm;
  const where = isPrivate ? "A guest is in this channel, so answers go to the asker’s DM." : "The answer comes in a thread.";
  return el("div.welcome", el("h3", "Ask about your data"), `${how}${pick}. ${where}`, el("p.phone-only", state.notice));
}

async function say(text, ts) {
  const message = { do: "say", channel: place, ts, text };
  pressedButton = false;
  send({ ...message, files: await takeFiles(ts ? threadPane : channelPane) });
}

/** When a pane gains a message, or shows another conversation, scroll one of its nodes to the top. */
function follow(pane, conversation, newest, index) {
  const nodes = $(".messages", pane).children;
  const mark = `${conversation} ${newest?.ts}`;
  if (pane.mark !== mark) nodes[index]?.scrollIntoView();
  pane.mark = mark;
}

function drawSamples(pane, questions, ask) {
  const chip = (text) => [text, () => set(el("button.chip", text), { onclick: () => ask(text) })];
  show($(".samples", pane), questions.map(chip));
}

function drawChannel() {
  const isHome = place === "home";
  channelPane.classList.toggle("home", isHome);
  $("h2", channelPane).textContent = isHome ? "Home" : `${channel().dm ? "" : "# "}${names.get(place)}`;
  if (isHome) {
    const { home } = state;
    const tab = () => blocks(home.blocks, (act) => send({ ...act, view: home.id }));
    show($(".messages", channelPane), home ? [[home.hash, tab]] : []);
    return follow(channelPane, place, null, 0);
  }
  const roots = channel().messages.filter((message) => !message.thread);
  show($(".messages", channelPane), [[place, welcome], ...roots.map(rootItem)]);
  follow(channelPane, place, roots.at(-1), roots.length);
  $("textarea", channelPane).placeholder = channel().dm ? "Ask a question" : `@${botName()} and your question`;
  drawSamples(channelPane, state.questions, (text) => say(channel().dm ? text : `@${botName()} ${text}`, null));
}

function drawThread() {
  // On a phone a thread covers its channel, so an empty one would hide a notice that the bot leaves there.
  if (asked && repliesTo(asked).length) [thread, asked] = [asked, null];
  threadPane.hidden = !thread;
  if (!thread) return;
  const messages = channel().messages.filter((message) => [message.ts, message.thread].includes(thread));
  show($(".messages", threadPane), messages.map((each) => [`${each.ts} ${each.version}`, () => drawMessage(each)]));
  const namesAgent = messages[0]?.text.includes("--agent"); // The follow-ups are for the default one.
  drawSamples(threadPane, namesAgent ? [] : state.follow_ups, (text) => say(text, thread));
  // A report is read from its start, so the question stays in view rather than the last line.
  const top = messages.findLastIndex((each) => pressedButton || each.ephemeral || each.author !== state.bot);
  follow(threadPane, thread, messages.at(-1), top);
}

function draw() {
  for (const [id, name] of Object.entries(state.users)) names.set(id, name);
  for (const { id, name, dm } of state.channels) names.set(id, dm ? botName() : name);
  drawPeople(state);
  drawSidebar(state, place, go);
  drawChannel();
  drawThread();
  drawDialog(state.dialog, send);
  rememberPlace(place, thread);
}

socket.onmessage = ({ data }) => {
  const news = JSON.parse(data);
  if (news.problem) complain(news.problem);
  state = news.state ?? state;
  asked = news.thread ?? asked;
  if (place) draw();
  else arrive();
};
socket.onclose = () => complain("The demo has stopped. Start it again, then reload this page.", true);

for (const pane of [channelPane, threadPane]) {
  const [form, box] = [$("form", pane), $("textarea", pane)];
  offerAttaching(pane, complain);
  form.onsubmit = (event) => {
    event.preventDefault();
    if (box.value.trim() || hasFiles(pane)) say(box.value.trim(), pane === threadPane ? thread : null);
    box.value = "";
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
}

$("#close-thread").onclick = () => go(place);

// A link to a Slack message leads to its thread on this page.
document.onclick = (event) => {
  const href = event.target.closest("a")?.href;
  if (!href?.startsWith(state.workspace_url)) return;
  event.preventDefault();
  const [, channelId, seconds, micros] = href.match(/archives\/(\w+)\/p(\d+)(\d{6})/) ?? [];
  if (!canOpen(channelId)) return complain("That link leads to a conversation that you are not in.");
  go(channelId, new URL(href).searchParams.get("thread_ts") ?? `${seconds}.${micros}`);
};
