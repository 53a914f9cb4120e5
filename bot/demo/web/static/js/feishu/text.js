// Feishu's three kinds of text: a text message, a post, and a card's markdown.

import { element, webLink } from "../dom.js";
import { say, setting } from "../sandbox.js";

const TEXT_MENTION = /<at user_id="([^"]*)">[^<]*<\/at>/;
const MARKDOWN = /<at id=["']?([\w-]*)["']?>[^<]*<\/at>|\*\*(.+?)\*\*|`(.+?)`|\[(.+?)\]\((\S+?)\)/g;
const POST_STYLES = { bold: "b", italic: "i", underline: "u", lineThrough: "s" };

export function drawText(text) {
  const parts = text.split(TEXT_MENTION).map((part, index) => (index % 2 ? mention(part) : part));
  return element("div.text", {}, parts);
}

export function drawPost(post) {
  const { title, content } = Object.values(post)[0];
  const lines = content.map((nodes) => element("div.post-line", {}, nodes.map(postNode)));
  return element("div.text", {}, title && element("b", {}, title), lines);
}

/** Mentions, bold, code and links. Any other markup is shown as it was written. */
export function markdown(source) {
  const parts = [];
  let end = 0;
  for (const found of source.matchAll(MARKDOWN)) {
    const [whole, id, bold, code, label, href] = found;
    parts.push(source.slice(end, found.index));
    if (bold) parts.push(element("b", {}, bold));
    else if (code) parts.push(element("code", {}, code));
    else parts.push(href ? webLink(href, label) : mention(id));
    end = found.index + whole.length;
  }
  return [...parts, source.slice(end)];
}

function postNode({ tag, text, href, user_id: id, style = [] }) {
  if (tag === "code_block") return element("pre", {}, text);
  const bare = tag === "at" ? mention(id) : tag === "a" ? webLink(href, text) : text;
  return style.reduce((inner, name) => element(POST_STYLES[name], {}, inner), bare);
}

function mention(id) {
  const person = Object.values(setting.people).find(({ ids }) => ids.includes(id));
  return element("span.mention", {}, `@${id === "all" ? say("everyone") : (person?.name ?? id)}`);
}
