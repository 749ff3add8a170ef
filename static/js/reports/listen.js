// The report's timeline and error list, for one recording and one detector at a time.

import { getJson } from "../http.js";
import { addControls } from "../timeline/controls.js";
import { Player } from "../timeline/player.js";
import { seriesAt } from "../timeline/series.js";
import { Timeline } from "../timeline/timeline.js";
import { toast } from "../toast.js";
import { ErrorList } from "./errors.js";
import { coverageLanes, toError, toLane } from "./outcomes.js";

// A short sound is hard to judge without what surrounds it.
const CONTEXT_SECONDS = 0.5;
const CLOSE_UP_SECONDS = 30;

const byId = (id) => document.getElementById(id);
const player = new Player(document.querySelector("audio"));
const timeline = new Timeline(byId("timeline"), { duration: 1, player });
const errors = new ErrorList(playError);
let part = null;

function playError({ start, end }) {
  const margin = Math.max(CLOSE_UP_SECONDS - (end - start), (end - start) / 2) / 2;
  timeline.show(start - margin, end + margin);
  timeline.selection.set({ start, end });
  if (!part.playback) return;
  player.play({ start: Math.max(0, start - CONTEXT_SECONDS), end: end + CONTEXT_SECONDS });
}

function showDetector() {
  const system = part.systems[byId("detector").selectedIndex];
  const { lanes, errors: rows } = system ?? { lanes: [], errors: [] };
  byId("no-output").hidden = Boolean(system);
  timeline.setLanes([...part.waveform, ...coverageLanes(part), ...lanes.map(toLane)]);
  timeline.selection.set(null);
  errors.show(system && rows.map(toError), [...new Set(lanes.map(([label]) => label))]);
}

async function showRecording() {
  const url = byId("part").value;
  const data = await getJson(url).catch((error) => void toast(error.message, "error"));
  if (!data || url !== byId("part").value) return;
  part = { ...data, waveform: data.peaks ? [{ height: 48, series: seriesAt(data.peaks) }] : [] };
  player.open(part.playback);
  player.seek(0);
  byId("no-audio").hidden = Boolean(part.playback);
  timeline.setDuration(part.duration);
  timeline.show(0, part.duration);
  showDetector();
}

addControls(byId("controls"), timeline);
byId("part").addEventListener("change", showRecording);
byId("detector").addEventListener("change", () => part && showDetector());
showRecording();
