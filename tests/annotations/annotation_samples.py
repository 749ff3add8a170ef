"""One small file of each format, written for these tests."""

import io

import openpyxl

from detection.annotations import parse_annotations
from detection.annotations.mapping import to_events

TRS = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE Trans SYSTEM "trans-14.dtd">
<Trans audio_filename="matin">
<Speakers><Speaker id="a" name="Hôte" type="female"/><Speaker id="b" name="Invité"/></Speakers>
<Episode><Section type="report" startTime="0" endTime="12">
<Turn startTime="0" endTime="2"><Sync time="0"/><Background time="1" type="music" level="low"/>
</Turn>
<Turn speaker="a" startTime="2" endTime="9"><Sync time="2"/>bonjour
<Event desc="en" type="language"/><Background time="3" type="other" level="off"/>
<Sync time="4"/>alors <Event desc="rire" extent="begin"/>
<Sync time="6"/>oui <Event desc="rire" extent="end"/><Sync time="8"/>bon</Turn>
<Turn speaker="a b" startTime="9" endTime="12"><Sync time="9"/>[applaudissements] merci</Turn>
</Section></Episode></Trans>
""".encode("latin-1")

EAF = b"""<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT FORMAT="3.0" VERSION="3.0">
<HEADER TIME_UNITS="milliseconds"><MEDIA_DESCRIPTOR MEDIA_URL="file:///talk.wav"/></HEADER>
<TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="2500"/>
<TIME_SLOT TIME_SLOT_ID="ts3"/>
</TIME_ORDER>
<TIER TIER_ID="talk" PARTICIPANT="Host">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>so this is the music</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts2" TIME_SLOT_REF2="ts3">
<ANNOTATION_VALUE>unaligned</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
</TIER>
<TIER TIER_ID="sounds" PARENT_REF="talk">
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a1">
<ANNOTATION_VALUE>Laugh</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
</TIER>
</ANNOTATION_DOCUMENT>
"""

LABEL_STUDIO = b"""[
{"id": 1, "data": {"audio": "/data/upload/1/0a1b2c3d-talk.wav"}, "annotations": [
 {"updated_at": "2025-01-02", "result": [{"value": {"start": 1, "end": 2, "labels": ["Music"]}}]},
 {"updated_at": "2025-01-01", "result": [{"value": {"start": 5, "end": 6, "labels": ["Old"]}}]},
 {"updated_at": "2025-01-03", "was_cancelled": true, "result": []}]},
{"id": 2, "data": {"audio": "/data/local-files/?d=news.mp3"}, "annotations": [{"result": []}]},
{"id": 3, "data": {"audio": "untouched.mp3"}, "annotations": []}]"""

RTTM = b""";; a comment
SPKR-INFO talk 1 <NA> <NA> <NA> adult_female host <NA>
SPEAKER talk 1 1.5 2.25 <NA> <NA> host <NA> <NA>
LEXEME talk 1 1.5 0.3 hello lex host <NA>
NON-LEX talk 1 4 1 <NA> laugh host <NA>
NON-SPEECH talk 1 5 2 <NA> music <NA> <NA>
"""

SRT = """1
00:00:01,000 --> 00:00:03,500
HOST: I like music (a lot).

2
00:00:04,000 --> 00:00:06,000
<i>[audience laughing]</i>

3
00:00:07,000 --> 00:00:09,000
Thank you. (applause)

4
01:00:00,000 --> 01:00:02,000
♪ la la ♪
""".encode()

VTT = b"""WEBVTT

NOTE [music] in a comment is no cue

intro
00:01.000 --> 00:03.500 align:start
<v A &amp; B>Hello. [laughter]
"""

PETRIDIS = b"""Segment Start\tSegment End\tPrimary Label\tSecondary Label
0\t2.5\tspk1\twind
2.5\t4\tnone\tmusic
4\t6\tspk2\tnone
"""


def textgrid(*tiers):
    """The long form, from pairs of a tier's name and its (start, end, text) intervals."""
    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = 99\n'
    text += f"tiers? <exists>\nsize = {len(tiers)}\nitem []:\n"
    for number, (name, intervals) in enumerate(tiers, 1):
        text += f'item [{number}]:\nclass = "IntervalTier"\nname = "{name}"\nxmin = 0\nxmax = 99\n'
        text += f"intervals: size = {len(intervals)}\n"
        for index, (start, end, label) in enumerate(intervals, 1):
            text += f'intervals [{index}]:\nxmin = {start}\nxmax = {end}\ntext = "{label}"\n'
    return text.encode()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def heard(data, unit=None, **options):
    """Each event's start, end and label, and its speaker if it has one."""
    data = data.encode() if isinstance(data, str) else data
    events = to_events(parse_annotations(data, unit, **options).rows)
    return [(e.span.start, e.span.end, e.label, *filter(None, [e.speaker])) for e in events]


def read(data):
    """The start, end and label of each row."""
    rows = parse_annotations(data.encode() if isinstance(data, str) else data).rows
    return [(row.span.start, row.span.end, row.label) for row in rows]
