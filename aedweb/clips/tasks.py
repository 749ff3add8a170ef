from aedweb.clips.rendering import render_video
from aedweb.clips.top_clips import choose_top_clips
from aedweb.jobs.registry import register

register("render_video", render_video)
register("choose_top_clips", choose_top_clips)
