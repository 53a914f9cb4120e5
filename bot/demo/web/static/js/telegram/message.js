// A Telegram message, from the parameters of the call that sent or last edited it.

import { element } from "../dom.js";
import { attachment, quote } from "../parts.js";
import { say } from "../sandbox.js";
import { fromHtml } from "./html.js";

export const telegram = {
  channel: "telegram",

  draw(message, parent, tap) {
    const stamp = message.edits ? `${say("edited")} ${message.time}` : message.time;
    const bubble = element(
      "div.bubble",
      {},
      element("div.byline", {}, message.author),
      parent && quote(parent, parent.author),
      message.files.map(attachment),
      element("div.text", {}, text(message), element("span.stamp", {}, stamp)),
    );
    const rows = message.payload?.reply_markup?.inline_keyboard ?? [];
    return [
      bubble,
      rows.map((row) =>
        element(
          "div.keys",
          {},
          row.map((each) => key(each, tap)),
        ),
      ),
    ];
  },

  /** ForceReply. A selective one is only for those whom it mentions or replies to. */
  replyPrompt(message, parent, me) {
    const markup = message.payload?.reply_markup;
    const addressed =
      parent?.author === me.name || message.mentions.some((id) => me.ids.includes(id));
    if (!markup?.force_reply || (markup.selective && !addressed)) return null;
    return { placeholder: markup.input_field_placeholder };
  },
};

function text({ payload, text: typed }) {
  if (!payload) return typed;
  const source = payload.text ?? payload.caption ?? "";
  return payload.parse_mode === "HTML" ? fromHtml(source) : source;
}

function key({ text: label, callback_data: data, style = "default" }, tap) {
  const button = element("button", { dataset: { style } }, label);
  button.onclick = () => tap(button, { data });
  return button;
}
