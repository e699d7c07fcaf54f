// The bot's process and its model.

import { perform } from "../connection.js";
import { $, setText } from "../dom.js";
import { toast } from "./toast.js";

const STATES = { starting: "Starting…", ready: "Running", stopped: "Stopped" };
const restart = $("#restart");
const banner = $("#scripted");

restart.addEventListener("click", async () => {
  if (restart.ariaBusy === "true") return;
  restart.ariaBusy = true;
  await perform("restart").catch(toast);
  restart.ariaBusy = false;
});

$("button", banner).addEventListener("click", () => {
  localStorage.setItem("banner", "dismissed");
  banner.hidden = true;
});

export function drawBot({ bot }) {
  banner.hidden = !bot.scripted || localStorage.getItem("banner") === "dismissed";
  $("#bot-down").hidden = bot.state !== "stopped";
  $("#bot-state").dataset.state = bot.state;
  setText($("#bot-state"), STATES[bot.state]);
  setText($("#model"), bot.scripted ? "Scripted model" : bot.model);
  setText($("#bot-error"), bot.error);
  $("#bot-error").hidden = !bot.error;
}
