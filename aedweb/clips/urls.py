from django.urls import include, path

from aedweb.clips.views import previews, shows, videos

app_name = "clips"
_of_episode = [
    path("", videos.episode_videos, name="episode"),
    path("summary", videos.summary, name="summary"),
    path("render", videos.render_many, name="render"),
    path("all.zip", videos.videos_zip, name="zip"),
    path("<int:spot_id>/", previews.videos_of_spot, name="spot"),
    path("<int:spot_id>/storyboard", previews.storyboard, name="storyboard"),
    path("<int:spot_id>/still.jpg", previews.still, {"whole": False}, name="still"),
    path("<int:spot_id>/source.jpg", previews.still, {"whole": True}, name="source"),
]
urlpatterns = [
    path("episodes/<int:pk>/videos/", include(_of_episode)),
    path("shows/<int:pk>/clips/", shows.show_clips, name="show"),
    path("shows/<int:pk>/clips/sample.jpg", shows.sample, name="sample"),
    path("videos/<int:pk>/", videos.tile, name="tile"),
    path("videos/<int:pk>/video.mp4", videos.file, name="file"),
    path("videos/<int:pk>/again", videos.again, name="again"),
    path("videos/<int:pk>/cancel", videos.cancel, name="cancel"),
    path("videos/<int:pk>/delete", videos.delete, name="delete"),
]
