"""Made-up programmes: synthetic voices (ffmpeg's flite), a plucked tune, a jingle and claps."""

import subprocess

import numpy as np
from scipy.signal import butter, sosfilt

from tests.support.audio import tones

RATE = 16000
TALK = [
    ("music", 5),
    ("slt", "Good evening, and welcome to the garden show. Tonight we talk about apples."),
    ("rms", "Thank you. I planted forty trees last year, and the rabbits ate every one of them."),
    ("applause", 4),
    ("awb", "My brother keeps bees on the roof. The neighbours have all the honey they can eat."),
    ("slt", "That is a fine thing to hear. Please give our guests a warm hand."),
    ("applause", 4),
    ("rms", "Next spring I shall build a fence, and I shall plant carrots for the rabbits."),
    ("applause", 3),
    ("awb", "And I will bring a jar of honey for everybody in this room tonight."),
    ("applause", 4),
    ("slt", "That is all for this week. Good night to you all."),
]
JINGLES = [part for _ in range(6) for part in (("music", 5), ("jingle", 3))]
# Long enough for several passages, and without a reaction.
INTERVIEW = [
    ("jingle", 3),
    ("slt", "Welcome to the harbour. What happened on the night of the great storm?"),
    ("rms", "Eight boats sailed from the harbour that evening. Our boat lost her mast before"),
    ("rms", "midnight. We rowed through the storm until the morning, and nobody slept."),
    ("rms", "My father never sailed again. He sold the boat and bought a small farm."),
    ("slt", "How did you become a baker in the village?"),
    ("awb", "My mother taught me to bake bread when I was six. We lit the oven at four."),
    ("awb", "Good bread needs flour, water, salt and a lot of time. The dough must rest."),
    ("awb", "Today I bake two hundred loaves, and the shop is empty by noon."),
    ("slt", "What do you remember of the old railway?"),
    ("rms", "The train came over the bridge twice a day. We could hear it from the school."),
    ("rms", "The driver always waved to the children. One winter the train stuck in the snow."),
    ("rms", "The whole town came with shovels, and we dug the train out in three days."),
    ("slt", "Why did you start a library in your kitchen?"),
    ("awb", "The nearest library was thirty miles away. So I put my own books on a shelf."),
    ("awb", "People came for bread and left with a book. Soon they brought more books."),
    ("awb", "Now the library has a house of its own, and the children read there every day."),
    ("slt", "Where will the new lighthouse stand?"),
    ("rms", "The lighthouse will stand on the northern rock. Its lamp will shine for ten miles."),
    ("rms", "We carry every stone there by hand. The lighthouse should be ready next summer."),
    ("rms", "Then no sailor will have to fear that rock again, even on the darkest night."),
    ("slt", "Who looks after the sheep on the island?"),
    ("awb", "My sister keeps ninety sheep there. She rows across to them every single morning."),
    ("awb", "In spring the lambs are born on the beach, and she sleeps in a tent beside them."),
    ("awb", "The wool goes to a mill in the valley. It comes back as blankets for the winter."),
    ("awb", "Every house in the village has one of those blankets on the best bed."),
    ("slt", "When did the church get its bell?"),
    ("rms", "The bell came from a ship that sank long ago. Two divers found it in the sand."),
    ("rms", "It took twelve horses to pull the bell up the hill, and a month to clean it."),
    ("rms", "We ring the bell whenever there is fog, so that the boats can find their way home."),
    ("rms", "On a quiet night you can hear that bell from the other side of the mountain."),
    ("slt", "Thank you both for coming, and good night."),
    ("jingle", 3),
]
# From 0.2 on, reactions that follow each other closely share a hot spot. Here only two do.
SLOWER_TALK = [
    *TALK[:4],
    *INTERVIEW[6:8],
    *TALK[4:9],
    *INTERVIEW[10:12],
    *TALK[1:2],
    *TALK[9:11],
    *INTERVIEW[18:20],
    *TALK[4:7],
    TALK[-1],
]
STINGS = [("sting", 3), ("music", 3), ("sting", 3), ("music", 2)]
RAW = ["-f", "f32le", "-ar", str(RATE), "-ac", "1"]


def ffmpeg(*arguments, given=None):
    command = ["ffmpeg", "-v", "error", "-y", *arguments]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def speech(voice, text):
    source = f"flite=voice={voice}:text='{text}'"
    return np.frombuffer(ffmpeg("-f", "lavfi", "-i", source, *RAW, "-"), np.float32)


def applause(seconds, random):
    samples = np.zeros(seconds * RATE + 800)
    for start in random.integers(0, seconds * RATE, seconds * 70):
        centre = random.uniform(800, 2500)
        band = butter(1, [centre * 0.6, centre * 1.8], "band", fs=RATE, output="sos")
        clap = random.normal(size=800) * np.exp(-np.arange(800) / random.uniform(40, 110))
        samples[start : start + 800] += random.uniform(0.1, 1) ** 2 * sosfilt(band, clap)
    return 0.1 * samples / samples.std()


def jingle(seconds):
    time = np.arange(seconds * RATE) / RATE
    return 0.2 * np.sin(2 * np.pi * 2500 * time + 150 * np.sin(2 * np.pi * 5 * time))


def write_programme(path, script, seed):
    """Writes the audio, and beside it its Audacity labels."""
    random, parts, lines, time = np.random.default_rng(seed), [], [], 0.0
    for kind, what in script:
        if isinstance(what, str):
            label, samples = "speech", speech(kind, what)
        elif kind == "applause":
            label, samples = kind, applause(what, random)
        elif kind == "sting":
            label, samples = "music", tones(what, 99)
        else:
            label, samples = kind, jingle(what) if kind == "jingle" else tones(what, seed)
        parts.append(samples)
        lines.append(f"{time:.2f}\t{(time := time + len(samples) / RATE):.2f}\t{label}\n")
    audio = np.concatenate(parts).astype(np.float32).tobytes()
    ffmpeg(*RAW, "-i", "-", "-b:a", "24k", "-bitexact", str(path), given=audio)
    path.with_suffix(".txt").write_text("".join(lines))
    return path
