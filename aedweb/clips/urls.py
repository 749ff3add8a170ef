from django.urls import include, path

from aedweb.clips import views

app_name = "clips"
_of_episode = [
    path("", views.episode_videos, name="episode"),
    path("summary", views.summary, name="summary"),
    path("render", views.render_many, name="render"),
    path("all.zip", views.videos_zip, name="zip"),
    path("<int:spot_id>/", views.videos_of_spot, name="spot"),
    path("<int:spot_id>/storyboard", views.storyboard, name="storyboard"),
    path("<int:spot_id>/still.jpg", views.still, {"whole": False}, name="still"),
    path("<int:spot_id>/source.jpg", views.still, {"whole": True}, name="source"),
]
urlpatterns = [
    path("episodes/<int:pk>/videos/", include(_of_episode)),
    path("shows/<int:pk>/clips/", views.show_clips, name="show"),
    path("shows/<int:pk>/clips/sample.jpg", views.sample, name="sample"),
    path("videos/<int:pk>/", views.tile, name="tile"),
    path("videos/<int:pk>/video.mp4", views.file, name="file"),
    path("videos/<int:pk>/again", views.again, name="again"),
    path("videos/<int:pk>/cancel", views.cancel, name="cancel"),
    path("videos/<int:pk>/delete", views.delete, name="delete"),
]
