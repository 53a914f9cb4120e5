// The box to type in, and the message that it replies to.

import { element } from "./dom.js";
import { quote } from "./parts.js";
import { say } from "./sandbox.js";

export class Composer {
  #send;
  #parent = null;
  #hint = "";
  #replying = element("div.replying");
  // A form's own Enter, unlike a key handler, leaves alone the Enter that picks Chinese text.
  #input = element("input", { maxLength: 4096, autocomplete: "off", enterKeyHint: "send" });

  /** `send(text, replyTo)` resolves to whether the message was posted. */
  constructor(send) {
    this.#send = send;
    const line = element("div.line", {}, this.#input, element("button.send", {}, say("send")));
    this.node = element("form.composer", {}, this.#replying, line);
    this.node.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    this.node.onkeydown = (event) => {
      if (event.key === "Escape" && !event.isComposing) this.#stopReplying();
    };
  }

  speakAs(name) {
    this.#hint = this.#input.placeholder = this.#input.ariaLabel = say("type", { name });
  }

  replyTo(message, placeholder) {
    const cancel = element("button", { type: "button", ariaLabel: say("reply.cancel") }, "×");
    cancel.onclick = () => {
      this.#stopReplying();
      this.focus();
    };
    this.#parent = message;
    this.#replying.replaceChildren(
      quote(message, say("reply.to", { name: message.author })),
      cancel,
    );
    this.#input.placeholder = placeholder || this.#hint;
  }

  focus() {
    this.#input.focus();
  }

  #stopReplying() {
    this.#parent = null;
    this.#replying.replaceChildren();
    this.#input.placeholder = this.#hint;
  }

  async #submit() {
    const [text, parent] = [this.#input.value, this.#parent];
    if (!text.trim()) return;
    this.#input.value = "";
    this.#stopReplying();
    if (await this.#send(text, parent?.id)) return;
    this.#input.value ||= text;
    if (parent) this.replyTo(parent);
  }
}
