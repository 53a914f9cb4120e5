// Wires the panes and the controls to the sandbox.

import { Chat } from "./chat.js";
import { feishu } from "./feishu/message.js";
import { follow, post, say, setting } from "./sandbox.js";
import { TaskFile } from "./task.js";
import { telegram } from "./telegram/message.js";

const byId = (id) => document.getElementById(id);
const chats = [feishu, telegram].map((platform) => new Chat(byId(platform.channel), platform));
const taskFile = new TaskFile(byId("task"));

function putWords() {
  document.documentElement.lang = setting.language === "zh" ? "zh-CN" : "en";
  document.title = say("title");
  for (const node of document.querySelectorAll("[data-say]")) {
    node.textContent = say(node.dataset.say, { line: setting.openingLine });
  }
  for (const node of document.querySelectorAll("[data-label]")) {
    node.ariaLabel = say(node.dataset.label);
  }
}

function takeRole() {
  const role = byId("role").querySelector(":checked").value;
  for (const chat of chats) chat.sitAs(role);
}

/** A narrow window shows one pane, which the address remembers. */
function pickView() {
  for (const choice of byId("view").querySelectorAll("input")) {
    choice.checked ||= location.hash === `#${choice.value}`;
    choice.onchange = () => history.replaceState(null, "", `#${choice.value}`);
  }
}

async function leap(minutes) {
  const clock = byId("clock");
  if (clock.ariaBusy === "true") return;
  clock.ariaBusy = "true";
  await post("/clock", { minutes }).catch((error) => complain(error.message));
  clock.ariaBusy = "false";
}

function complain(trouble) {
  byId("trouble").textContent = trouble;
}

function show(news) {
  if ("time" in news) byId("time").textContent = news.time;
  if ("task" in news) taskFile.show(news.task);
  for (const chat of chats) {
    if (chat.channel in news) chat.show(news[chat.channel]);
  }
}

putWords();
takeRole();
pickView();
byId("role").onchange = takeRole;
for (const button of byId("clock").querySelectorAll("button")) {
  button.onclick = () => leap(Number(button.value));
}
follow(show, () => complain(say("offline")));
