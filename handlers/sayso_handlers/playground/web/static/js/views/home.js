import { drawSurface } from "../blocks/surface.js";
import { perform } from "../connection.js";
import { $ } from "../dom.js";
import { HOME } from "../store.js";
import { toast } from "./toast.js";

const pane = $("#home");
let openedBy = null;

export function drawHome({ place, bot, home }) {
  pane.hidden = place.channel !== HOME;
  // A bot that was down missed the opening, so it is told again when it is back.
  const visitor = !pane.hidden && bot.state === "ready" ? place.user : null;
  if (visitor && visitor !== openedBy) perform("open_home").catch(toast);
  openedBy = visitor;

  $(".scroller > .quiet", pane).hidden = Boolean(home);
  drawSurface($(".blocks", pane), home ?? { blocks: [] });
}
