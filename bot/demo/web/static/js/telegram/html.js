// Telegram's HTML, read without the browser's parser: only the tags listed here become elements.

import { element, webLink } from "../dom.js";

const ALLOWED = new Map(
  Object.entries({
    b: "b",
    strong: "b",
    i: "i",
    em: "i",
    u: "u",
    ins: "u",
    s: "s",
    strike: "s",
    del: "s",
    code: "code",
    pre: "pre",
    blockquote: "blockquote",
    "tg-spoiler": "span.spoiler",
    a: "a",
  }),
);
const TAG_OR_TEXT = /<(\/?)([\w-]+)((?:"[^"]*"|'[^']*'|[^<>"'])*)>|[^<]+|</g;
const REFERENCE = /&(?:(lt|gt|amp|quot)|#(\d+|x[\da-fA-F]+));/g;
const NAMED = { lt: "<", gt: ">", amp: "&", quot: '"' };
const LAST_CODE_POINT = 0x10ffff;

export function fromHtml(source) {
  const open = [document.createDocumentFragment()];
  for (const [piece, closing, name, attributes] of source.trim().matchAll(TAG_OR_TEXT)) {
    const tag = ALLOWED.get(name?.toLowerCase());
    if (!tag) open.at(-1).append(decode(piece));
    else if (!closing)
      open.push(open.at(-1).appendChild(tag === "a" ? link(attributes) : element(tag)));
    else if (open.length > 1) open.pop();
  }
  return open[0];
}

function link(attributes) {
  const href = decode(attributes.match(/\shref=(["'])(.*?)\1/)?.[2] ?? "");
  return href.startsWith("tg://user?") ? element("span.mention") : webLink(href);
}

function decode(text) {
  return text.replace(REFERENCE, (whole, name, number) => {
    if (name) return NAMED[name];
    const point = Number(`0${number}`);
    return point <= LAST_CODE_POINT ? String.fromCodePoint(point) : whole;
  });
}
