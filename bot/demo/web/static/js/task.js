// The task file as it is on disk, with the lines of its last change marked.

import { element } from "./dom.js";
import { say } from "./sandbox.js";

const STRING = /("(?:[^"\\]|\\.)*":?)/;
const ONE_CHANGE_MILLISECONDS = 2500; // a decision and what follows from it are several writes

export class TaskFile {
  #path;
  #code;
  #shown = { path: null, lines: [], at: -Infinity };
  #baseline = new Set();

  constructor(pane) {
    this.#path = pane.querySelector(".path");
    this.#code = pane.querySelector("pre");
    new ResizeObserver(() => this.#reveal()).observe(this.#code);
  }

  show(file) {
    this.#path.textContent = this.#path.title = file?.path ?? "";
    if (!file) return this.#code.replaceChildren(element("div", {}, say("task.none")));

    const [lines, at] = [placed(file.text), performance.now()];
    const places = (some) => new Set(some.map((line) => line.place));
    if (file.path !== this.#shown.path) this.#baseline = places(lines);
    else if (at - this.#shown.at > ONE_CHANGE_MILLISECONDS)
      this.#baseline = places(this.#shown.lines);
    this.#shown = { path: file.path, lines, at };

    this.#code.replaceChildren(...lines.map((line) => draw(line, !this.#baseline.has(line.place))));
    this.#reveal();
  }

  /** What has changed, or else the newest request. */
  #reveal() {
    const isRequest = (line) => line.textContent.includes('"confirmation":');
    const line =
      this.#code.querySelector(".changed") ?? [...this.#code.children].findLast(isRequest);
    if (line) this.#code.scrollTop = line.offsetTop - this.#code.clientHeight / 3;
  }
}

/** Each line with the lines that enclose it, which tell one phase's "status" from another's. */
function placed(text) {
  const enclosing = [];
  return text
    .trimEnd()
    .split("\n")
    .map((line) => {
      const indent = line.length - line.trimStart().length;
      enclosing.length = indent;
      enclosing.push(line.trim().replace(/,$/, ""));
      return { line, indent, place: enclosing.join("\n") };
    });
}

function draw({ line, indent }, changed) {
  const tokens = line
    .split(STRING)
    .map((token, index) =>
      index % 2 ? element(token.endsWith(":") ? "span.key" : "span.string", {}, token) : token,
    );
  const row = element(changed ? "div.changed" : "div", {}, tokens);
  row.style.setProperty("--hang", `${indent + 2}ch`);
  return row;
}
