// One group: its messages, its toast and its box to type in. A `platform` draws the bubbles.

import { Composer } from "./composer.js";
import { element } from "./dom.js";
import { avatar } from "./parts.js";
import { redraw } from "./redraw.js";
import { post, say, setting } from "./sandbox.js";
import { Scroller } from "./scroller.js";

const TOAST_MILLISECONDS = 4000;

export class Chat {
  #platform;
  #role;
  #rows = new Map(); // by message id
  #list = element("div.messages");
  #scroller;
  #toast = element("p.toast", { role: "status" });
  #toastTimer;
  #composer = new Composer((text, replyTo) => this.#say(text, replyTo));

  constructor(pane, platform) {
    this.channel = platform.channel;
    this.#platform = platform;
    const names = { platform: say(this.channel) };
    const log = element("div.log", { role: "log", tabIndex: 0 }, this.#list);
    log.ariaLabel = say("messages", names);
    this.#scroller = new Scroller(log, this.#list);
    pane.ariaLabel = say("group", names);
    const title = [element("h2", {}, pane.ariaLabel), element("p", {}, say("group.note"))];
    const header = element("header", {}, avatar(names.platform), element("div", {}, title));
    pane.append(header, log, this.#toast, this.#composer.node);
  }

  sitAs(role) {
    this.#role = role;
    this.#composer.speakAs(this.#me.name);
    for (const row of this.#rows.values()) this.#takeSide(row);
  }

  show(messages) {
    const byId = new Map(messages.map((message) => [message.id, message]));
    for (const [id, row] of this.#rows) {
      if (byId.has(id)) continue;
      row.remove();
      this.#rows.delete(id);
    }
    for (const message of messages) {
      const parent = byId.get(message.replyTo);
      if (!this.#rows.has(message.id)) {
        this.#addRow(message);
        const answered = messages.some((other) => other.replyTo === message.id);
        const prompt = this.#platform.replyPrompt?.(message, parent, this.#me);
        if (prompt && !answered) this.#composer.replyTo(message, prompt.placeholder);
      }
      this.#draw(message, parent);
    }
  }

  get #me() {
    return setting.people[this.#role];
  }

  #addRow({ id, author, fromBot }) {
    const row = element("article.message", { tabIndex: -1, dataset: fromBot ? {} : { author } });
    this.#takeSide(row);
    this.#rows.set(id, row);
    this.#list.append(row);
  }

  #takeSide(row) {
    row.classList.toggle("mine", row.dataset.author === this.#me.name);
  }

  #draw(message, parent) {
    const row = this.#rows.get(message.id);
    const version = `${message.edits} ${parent?.edits}`;
    if (row.dataset.version === version) return;
    row.dataset.version = version;
    const tap = (button, press) => this.#tap(message, button, press);
    const reply = element(
      "button.reply",
      { title: say("reply"), ariaLabel: say("reply") },
      "↩\uFE0E",
    );
    reply.onclick = () => {
      this.#composer.replyTo(message);
      this.#composer.focus();
    };
    redraw(row, [
      avatar(message.author, message.fromBot),
      element("div.content", {}, this.#platform.draw(message, parent, tap)),
      reply,
    ]);
  }

  async #say(text, replyTo) {
    this.#scroller.toEnd();
    return Boolean(await this.#post("", { text, replyTo }));
  }

  async #tap(message, button, press) {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    const answer = await this.#post(`/${message.id}/taps`, press);
    button.ariaBusy = "false";
    if (answer) this.#flash(answer.toast);
  }

  #post(path, body) {
    return post(`/${this.channel}/messages${path}`, { role: this.#role, ...body }).catch((error) =>
      this.#flash(error.message),
    );
  }

  #flash(text) {
    this.#toast.textContent = text;
    clearTimeout(this.#toastTimer);
    this.#toastTimer = setTimeout(() => this.#toast.replaceChildren(), TOAST_MILLISECONDS);
  }
}
