// Plays the hits of a page.

import { Player } from "../timeline/player.js";
import { offerSpans } from "../timeline/spans.js";

const audio = document.querySelector("audio");
if (audio) offerSpans(document, new Player(audio));
