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
        else:
            label, samples = kind, jingle(what) if kind == "jingle" else tones(what, seed)
        parts.append(samples)
        lines.append(f"{time:.2f}\t{(time := time + len(samples) / RATE):.2f}\t{label}\n")
    audio = np.concatenate(parts).astype(np.float32).tobytes()
    ffmpeg(*RAW, "-i", "-", "-b:a", "24k", "-bitexact", str(path), given=audio)
    path.with_suffix(".txt").write_text("".join(lines))
    return path
