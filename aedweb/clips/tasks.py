from aedweb.clips.rendering import choose_top_clips, render_video
from aedweb.jobs.queue import register

register("render_video", render_video)
register("choose_top_clips", choose_top_clips)
