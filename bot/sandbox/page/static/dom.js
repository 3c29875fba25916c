// Making and updating nodes. Strings only ever become text nodes, never markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const set = Object.assign;

/** Show [key, build] items. A node whose key stays is left alone, so it keeps its focus and its page. */
export function show(parent, items) {
  const old = new Map([...parent.children].map((node) => [node.key, node]));
  const nodes = items.map(([key, build]) => old.get(key) ?? set(build(), { key }));
  for (const node of old.values()) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, index) => parent.children[index] === node || parent.insertBefore(node, parent.children[index]));
}
