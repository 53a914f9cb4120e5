// A Feishu message, from the request or the click response that last set its content.

import { element } from "../dom.js";
import { attachment, quote } from "../parts.js";
import { say } from "../sandbox.js";
import { drawCard } from "./card.js";
import { drawPost, drawText } from "./text.js";

export const feishu = {
  channel: "feishu",

  draw(message, parent, tap) {
    const byline = element(
      "div.byline",
      {},
      element("span", {}, message.author),
      message.fromBot && element("span.tag", {}, say("bot")),
      element("span", {}, message.time),
    );
    const replied = parent && quote(parent, say("reply.to", { name: parent.author }));
    return [byline, element("div.bubble", {}, replied, body(message, tap))];
  },
};

function body({ payload, text, files }, tap) {
  if (!payload) return element("div.text", {}, text);
  if (payload.card) return drawCard(payload.card.data, files, tap);
  const content = JSON.parse(payload.content);
  switch (payload.msg_type) {
    case "text":
      return drawText(content.text);
    case "post":
      return drawPost(content);
    case "image":
    case "file":
      return files.map(attachment);
    default: // a patch names no type, since only cards take one
      return drawCard(content, files, tap);
  }
}
