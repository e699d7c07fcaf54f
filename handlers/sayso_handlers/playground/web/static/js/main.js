import { connect, watchPlace } from "./connection.js";
import { $ } from "./dom.js";
import { go, onMove, samePlace, store } from "./store.js";
import { drawBot } from "./views/bot.js";
import { drawChannel } from "./views/channel.js";
import { drawData } from "./views/data.js";
import "./views/frame.js";
import { drawHome } from "./views/home.js";
import { drawModal } from "./views/modal.js";
import { drawPeople } from "./views/people.js";
import { drawPrompts } from "./views/prompts.js";
import { drawRun } from "./views/run.js";
import { drawSidebar } from "./views/sidebar.js";
import { drawThread } from "./views/thread.js";

const VIEWS = [drawPeople, drawSidebar, drawChannel, drawPrompts, drawThread, drawHome, drawModal];
const INSPECTOR = [drawRun, drawData, drawBot];

onMove(() => {
  document.body.ariaBusy = true;
  watchPlace();
});

connect({
  onOnline: (online) => ($("#offline").hidden = online),
  onSnapshot(snapshot) {
    store.seen = snapshot;
    go({}); // The place may be gone, as after a restart with another config.
    if (!samePlace(snapshot.place, store.place)) return;
    for (const draw of [...VIEWS, ...INSPECTOR]) draw(snapshot);
    document.body.ariaBusy = false;
  },
});
