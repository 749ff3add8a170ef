// The episode page: builds the player, timeline and store, and hands them to each part.

import { VideoDialog } from "../clips/dialog.js";
import { showPeople } from "../people/episode.js";
import { addControls } from "../timeline/controls.js";
import { element } from "../timeline/element.js";
import { Player } from "../timeline/player.js";
import { clamp, clock, parseClock } from "../timeline/time.js";
import { Timeline } from "../timeline/timeline.js";
import { keepAudio } from "./audio.js";
import { showChapters } from "./chapters.js";
import { Corrector } from "./correcting.js";
import { copyLink } from "./fields.js";
import { offerHighlights } from "./highlights.js";
import { HotSpotList } from "./hot-spots.js";
import { showJobs } from "./jobs.js";
import { listenForKeys } from "./keys.js";
import { drawLanes } from "./lanes.js";
import { showOverview } from "./overview.js";
import { offerSensitivity } from "./sensitivity.js";
import { offerSoundSearch } from "./sound.js";
import { offerStepping } from "./stepping.js";
import { Store } from "./store.js";
import { showSummary } from "./summary.js";
import { offerTabs } from "./tabs.js";
import { offerTranscriptEdits } from "./transcript-edits.js";
import { showTranscript } from "./transcript.js";
import { offerTruth } from "./truth.js";

const LINKED_VIEW_SECONDS = 300;

const root = document.querySelector("#episode");
const { url } = root.dataset;
const player = new Player(root.querySelector("audio"));
const timeline = new Timeline(root.querySelector("#timeline"), { duration: 0, player });
const store = new Store(url);
const page = {
  root,
  url,
  player,
  timeline,
  store,
  canEdit: "canEdit" in root.dataset,
  correcting: false,
  choosingSound: false,
};

store.watch(showResult);
keepAudio(page);
addControls(root.querySelector("#transport"), timeline);
for (const part of [drawLanes, showJobs, showOverview, showTranscript, showChapters]) part(page);
showSummary(page);
showPeople(page);
const list = new HotSpotList(page);
new VideoDialog(page, list);
offerHighlights(page, list);
if (page.canEdit) offerTranscriptEdits(page, list);
const corrector = page.canEdit && new Corrector(page, list);
const step = offerStepping(page, (event) => page.correcting && corrector.select(event));
if (page.canEdit) for (const part of [offerSensitivity, offerTruth]) part(page);
if (page.canEdit) offerSoundSearch(page, list);
listenForKeys(page, { list, corrector, step });
offerTabs(root);
root.querySelector("#copy-link").addEventListener("click", () => copyLink(player.time));

store.load(JSON.parse(document.querySelector("#state").textContent));
if (store.result) openLinkedMoment();

function showResult({ duration, detector, version, otherResults }) {
  const offer = ([value, name]) =>
    element("button", { name: "analysis", value }, `Show the result of ${name}`);
  root.querySelector("#other-results")?.replaceChildren(...otherResults.map(offer));
  root.classList.add("analysed");
  root.querySelector("#facts").textContent =
    `${clock(duration)} · ${detector} detector (${version})`;
}

function openLinkedMoment() {
  const query = new URLSearchParams(location.search);
  const time = clamp(parseClock(query.get("t") ?? ""), 0, timeline.duration);
  if (Number.isNaN(time)) return;
  timeline.show(time - LINKED_VIEW_SECONDS / 3, time + (LINKED_VIEW_SECONDS * 2) / 3);
  player.seek(time);
  list.selectAt(time, Number(query.get("spot")));
  if (query.get("tab") !== "transcript") return;
  root.querySelector("#tab-transcript").click();
  root.querySelector("#transcript [aria-current]")?.scrollIntoView({ block: "center" });
}
