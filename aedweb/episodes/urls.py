from django.urls import include, path

from aedweb.episodes.views import downloads, edits, page, truth

app_name = "episodes"
_within_episode = [
    path("", page.episode, name="episode"),
    path("state", page.state, name="state"),
    path("curves/<slug:kind>", page.curves, name="curves"),
    path("changes/<slug:name>", edits.change, name="change"),
    path("transcribe", edits.transcribe, name="transcribe"),
    path("repair", edits.repair, name="repair"),
    path("result", edits.show_result, name="show_result"),
    path("truth", truth.save_truth, name="save_truth"),
    path("exports/<slug:key>", downloads.export, name="export"),
    path("clip.<slug:format>", downloads.clip, name="clip"),
    path("reel.<slug:format>", downloads.reel, name="reel"),
    path("starred.<slug:format>.zip", downloads.starred_zip, name="starred_zip"),
]
urlpatterns = [path("episodes/<int:pk>/", include(_within_episode))]
