// Building elements. A string always becomes a text node, so no payload can become markup.

/** `element("p.note", { title }, "text", child)`. Children that are null, false or "" drop out. */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const { dataset, style, ...plain } = properties;
  const node = Object.assign(document.createElement(tag), plain);
  node.classList.add(...classes);
  Object.assign(node.dataset, dataset);
  Object.assign(node.style, style);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function webLink(href, ...children) {
  if (!/^https?:\/\//i.test(href)) return element("span", {}, children);
  return element("a", { href, target: "_blank", rel: "noopener noreferrer" }, children);
}
