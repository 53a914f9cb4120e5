// The parts of a message that both platforms have. Each one's style sheet gives them its look.

import { element } from "./dom.js";
import { say } from "./sandbox.js";

export function avatar(name, isBot = false) {
  if (isBot) return element("img.avatar", { src: "/static/gate.svg", alt: "" });
  return element("span.avatar", { ariaHidden: "true" }, [...name][0].toUpperCase());
}

export function quote(message, heading) {
  const [file] = message.files;
  const gist = message.text.split("\n")[0] || (file?.isPicture ? say("picture") : file?.name);
  return element("div.quote", {}, element("b", {}, heading), element("span", {}, gist));
}

export function picture(file, alt = file.name) {
  const image = element("img", { src: file.url, alt });
  return element("a.picture", { href: file.url, target: "_blank" }, image);
}

export function attachment(file) {
  if (file.isPicture) return picture(file);
  const size = file.size < 1024 ? `${file.size} B` : `${(file.size / 1024).toFixed(1)} KB`;
  return element(
    "a.file",
    { href: file.url, download: file.name },
    element("span.icon", { ariaHidden: "true" }, "↓"),
    element("span", {}, element("b", {}, file.name), element("small", {}, size)),
  );
}
