// Slack's kinds of text, as DOM nodes. Strings only ever become text nodes, never markup.

import { el, set } from "./dom.js";
import { emoji } from "./emoji.js";

/** Names for the ids in mentions. The page keeps it filled. */
export const names = new Map();

export function link(url, label) {
  if (!/^https?:\/\//i.test(url)) return label;
  return set(el("a", label), { href: url, target: "_blank", rel: "noreferrer" });
}

const mention = (sign, id) => el("span.mention", sign + (names.get(id) ?? id));
const decode = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

function token(inside) {
  const [target, label] = inside.split(/\|(.*)/s).map(decode);
  if ("@#".includes(target[0])) return mention(target[0], target.slice(1));
  if (target[0] === "!") return label || mention("@", target.slice(1));
  return link(target, label || target);
}

function preformatted(content) {
  const node = el("pre", content);
  node.classList.toggle("columns", node.textContent.includes("-+-")); // A table drawn in text must not wrap.
  return node;
}

const MARKS = { "*": "strong", _: "em", "~": "s" };
const MARKUP = /```\n?([^]+?)```|`([^`\n]+)`|<([^<>]+)>|^(?:>|&gt;) ?(.*)\n?|(?<!\w)([*_~])(\S(?:.*?\S)??)\5(?!\w)/gm;

export function mrkdwn(text) {
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(MARKUP)) {
    const [whole, fenced, code, inside, quoted, mark, marked] = match;
    nodes.push(decode(text.slice(end, match.index)));
    end = match.index + whole.length;
    if (fenced) nodes.push(preformatted(decode(fenced)));
    else if (code) nodes.push(el("code", decode(code)));
    else if (inside) nodes.push(token(inside));
    else if (mark) nodes.push(el(MARKS[mark], mrkdwn(marked)));
    else nodes.push(el("blockquote", mrkdwn(quoted)));
  }
  return [...nodes, decode(text.slice(end))];
}

export const textObject = (object) => object && (object.type === "mrkdwn" ? mrkdwn(object.text) : object.text);

const STYLES = { code: "code", bold: "strong", italic: "em", strike: "s", underline: "u" };
const INLINES = {
  text: (part) => part.text,
  link: (part) => link(part.url, part.text ?? part.url),
  emoji,
  user: (part) => mention("@", part.user_id),
  usergroup: (part) => mention("@", part.usergroup_id),
  channel: (part) => mention("#", part.channel_id),
  broadcast: (part) => mention("@", part.range),
  date: (part) => new Date(part.timestamp * 1000).toLocaleString(),
};

function inline(part) {
  const styles = Object.keys(STYLES).filter((style) => part.style?.[style]);
  return styles.reduce((node, style) => el(STYLES[style], node), INLINES[part.type](part));
}

function paragraph(part) {
  if (part.type === "rich_text_preformatted") return preformatted(part.elements.map(inline));
  if (part.type === "rich_text_quote") return el("blockquote", part.elements.map(inline));
  if (part.type !== "rich_text_list") return el("div", part.elements.map(inline));
  const items = part.elements.map((item) => el("li", item.elements.map(inline)));
  const list = set(el(part.style === "ordered" ? "ol" : "ul", items), { start: (part.offset ?? 0) + 1 });
  list.style.marginLeft = `${(part.indent ?? 0) * 22}px`;
  return list;
}

export const richText = (block) => block && el("div.rich", block.elements.map(paragraph));
