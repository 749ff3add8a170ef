from django.urls import include, path

from aedweb.episodes import views

app_name = "episodes"
_within_episode = [
    path("", views.episode, name="episode"),
    path("state", views.state, name="state"),
    path("curves/<slug:kind>", views.curves, name="curves"),
    path("changes/<slug:name>", views.change, name="change"),
    path("transcribe", views.transcribe, name="transcribe"),
    path("repair", views.repair, name="repair"),
    path("result", views.show_result, name="show_result"),
    path("truth", views.save_truth, name="save_truth"),
    path("exports/<slug:key>", views.export, name="export"),
    path("clip.<slug:format>", views.clip, name="clip"),
    path("reel.<slug:format>", views.reel, name="reel"),
    path("starred.<slug:format>.zip", views.starred_zip, name="starred_zip"),
]
urlpatterns = [path("episodes/<int:pk>/", include(_within_episode))]
