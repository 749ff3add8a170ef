"""Every address of the site, by the app that serves it. The API lists its own."""

from django.contrib.auth.views import LogoutView
from django.urls import include, path

from aedweb.accounts import views as accounts
from aedweb.analyses import actions
from aedweb.analyses.removal import delete_recording
from aedweb.analyses.transcription import cancel_words
from aedweb.clips import views as clips
from aedweb.episodes import views as episodes
from aedweb.feeds import views as feeds
from aedweb.library import views as library
from aedweb.operations import views as operations
from aedweb.people import views as people
from aedweb.recordings import views as recordings
from aedweb.reports import views as reports
from aedweb.search import views as search
from aedweb.shows import views as shows
from aedweb.sounds import views as sounds
from aedweb.totals import views as totals
from aedweb.training import views as training
from aedweb.truth import views as truth

PAGES = {
    "accounts": [
        path("accounts/", accounts.list_accounts, name="list"),
        path("accounts/login/", accounts.Login.as_view(), name="login"),
        path("accounts/logout/", LogoutView.as_view(), name="logout"),
        path("accounts/password/", accounts.ChangePassword.as_view(), name="password"),
        path("accounts/<int:pk>/role/", accounts.change_role, name="role"),
        path("accounts/<int:pk>/password/", accounts.reset_password, name="reset_password"),
        path("accounts/<int:pk>/remove/", accounts.remove, name="remove"),
        path("setup/<str:token>/", accounts.setup, name="setup"),
    ],
    "recordings": [
        path("recordings/<int:pk>/playback.m4a", recordings.playback, name="playback"),
        path("recordings/<int:pk>/original", recordings.original, name="original"),
        path("recordings/<int:pk>/peaks", recordings.peaks, name="peaks"),
    ],
    "library": [
        path("", library.library, name="library"),
        path("library/rows", library.rows, name="rows"),
        path("library/pick", library.pick, name="pick"),
        path("library/outdated", library.offer, {"state": "outdated"}, name="outdated"),
        path(
            "library/untranscribed", library.offer, {"state": "transcribable"}, name="untranscribed"
        ),
        path("library/upload", library.upload, name="upload"),
        path("library/selection/<str:action>", library.act_on_selection, name="selection"),
        path("library/<int:pk>/rename", library.rename, name="rename"),
        path("library/<int:pk>/reanalyse", library.reanalyse, name="reanalyse"),
        path("library/<int:pk>/cancel", library.act, {"action": actions.cancel}, name="cancel"),
        path("library/<int:pk>/stop", library.act, {"action": cancel_words}, name="cancel_words"),
        path("library/<int:pk>/transcript", library.transcript, name="transcript"),
        path("library/<int:pk>/retry", library.act, {"action": actions.retry}, name="retry"),
        path("library/<int:pk>/delete", library.act, {"action": delete_recording}, name="delete"),
    ],
    "truth": [
        path("truth/<int:pk>/", truth.upload, name="upload"),
        path("truth/<int:pk>/files/<int:file_pk>/", truth.preview, name="preview"),
        path("truth/<int:pk>/original/", truth.original, name="original"),
        path("truth/<int:pk>/delete/", truth.delete, name="delete"),
    ],
    "episodes": [
        path("episodes/<int:pk>/", episodes.episode, name="episode"),
        path("episodes/<int:pk>/state", episodes.state, name="state"),
        path("episodes/<int:pk>/curves/<slug:kind>", episodes.curves, name="curves"),
        path("episodes/<int:pk>/changes/<slug:name>", episodes.change, name="change"),
        path("episodes/<int:pk>/transcribe", episodes.transcribe, name="transcribe"),
        path("episodes/<int:pk>/repair", episodes.repair, name="repair"),
        path("episodes/<int:pk>/result", episodes.show_result, name="show_result"),
        path("episodes/<int:pk>/truth", episodes.save_truth, name="save_truth"),
        path("episodes/<int:pk>/exports/<slug:key>", episodes.export, name="export"),
        path("episodes/<int:pk>/clip.<slug:format>", episodes.clip, name="clip"),
        path("episodes/<int:pk>/reel.<slug:format>", episodes.reel, name="reel"),
        path(
            "episodes/<int:pk>/starred.<slug:format>.zip", episodes.starred_zip, name="starred_zip"
        ),
    ],
    "clips": [
        path("episodes/<int:pk>/videos/", clips.episode_videos, name="episode"),
        path("episodes/<int:pk>/videos/summary", clips.summary, name="summary"),
        path("episodes/<int:pk>/videos/render", clips.render_many, name="render"),
        path("episodes/<int:pk>/videos/all.zip", clips.videos_zip, name="zip"),
        path("episodes/<int:pk>/videos/<int:spot_id>/", clips.videos_of_spot, name="spot"),
        path(
            "episodes/<int:pk>/videos/<int:spot_id>/storyboard", clips.storyboard, name="storyboard"
        ),
        path(
            "episodes/<int:pk>/videos/<int:spot_id>/still.jpg",
            clips.still,
            {"whole": False},
            name="still",
        ),
        path(
            "episodes/<int:pk>/videos/<int:spot_id>/source.jpg",
            clips.still,
            {"whole": True},
            name="source",
        ),
        path("shows/<int:pk>/clips/", clips.show_clips, name="show"),
        path("shows/<int:pk>/clips/sample.jpg", clips.sample, name="sample"),
        path("videos/<int:pk>/", clips.tile, name="tile"),
        path("videos/<int:pk>/video.mp4", clips.file, name="file"),
        path("videos/<int:pk>/again", clips.again, name="again"),
        path("videos/<int:pk>/cancel", clips.cancel, name="cancel"),
        path("videos/<int:pk>/delete", clips.delete, name="delete"),
    ],
    "shows": [
        path("shows/", shows.show_list, name="list"),
        path("shows/<int:pk>/", shows.show, name="show"),
        path("shows/<int:pk>/move", shows.move, name="move"),
        path("shows/<int:pk>/delete", shows.delete, name="delete"),
    ],
    "search": [
        path("search/", search.search, {"view": search.WORDS}, name="words"),
        path("hot-spots/", search.search, {"view": search.HOT_SPOTS}, name="hot_spots"),
        path("search/sounds/", search.search, {"view": search.SOUNDS}, name="sounds"),
        path("search/clip/<int:pk>", search.make_clip, name="clip"),
    ],
    "people": [
        path("people/", people.people, name="list"),
        path("people/<int:pk>/", people.person, name="person"),
        path("people/<int:pk>/rename", people.rename, name="rename"),
        path("people/<int:pk>/merge", people.merge, name="merge"),
        path("people/<int:pk>/namesakes", people.merge_namesakes, name="namesakes"),
        path("people/<int:pk>/separate", people.separate, name="separate"),
        path("people/<int:pk>/relearn", people.relearn, name="relearn"),
        path("people/<int:pk>/delete", people.delete, name="delete"),
        path("people/<int:pk>/voices/<slug:decision>", people.decide, name="decide"),
        path("people/in-episode/<int:pk>", people.in_episode, name="in_episode"),
    ],
    "totals": [
        path("totals/", totals.totals, name="totals"),
        path("totals.<slug:format>", totals.download, name="download"),
    ],
    "sounds": [
        path("sounds/", sounds.searches, name="searches"),
        path("sounds/<int:pk>/", sounds.search, name="search"),
        path("sounds/<int:pk>/progress", sounds.progress, name="progress"),
        path("sounds/<int:pk>/again", sounds.again, name="again"),
        path("sounds/<int:pk>/label", sounds.label, name="label"),
        path("sounds/<int:pk>/repeats/<int:repeat_id>", sounds.judge, name="judge"),
        path("sounds/<int:pk>/delete", sounds.delete, name="delete"),
        path("episodes/<int:pk>/find-sound", sounds.find, name="find"),
    ],
    "feeds": [
        path("feeds/subscribe", feeds.subscribe, name="subscribe"),
        path("feeds/<int:pk>/", feeds.entries, name="entries"),
        path("feeds/<int:pk>/status", feeds.status, name="status"),
        path("feeds/<int:pk>/check", feeds.check_now, name="check"),
        path("feeds/<int:pk>/pause", feeds.set_paused, {"paused": True}, name="pause"),
        path("feeds/<int:pk>/resume", feeds.set_paused, {"paused": False}, name="resume"),
        path("feeds/<int:pk>/stop", feeds.stop_downloads, name="stop"),
        path("feeds/<int:pk>/address", feeds.subscribe, name="change_address"),
        path("feeds/<int:pk>/download", feeds.fetch_entries, name="download"),
        path("feeds/<int:pk>/unsubscribe", feeds.unsubscribe, name="unsubscribe"),
    ],
    "reports": [
        path("reports/", reports.list_reports, name="list"),
        path("reports/new/", reports.new, name="new"),
        path("reports/new/preview/", reports.preview, name="preview"),
        path("reports/<int:pk>/", reports.show, name="report"),
        path("reports/progress/<int:job_pk>", reports.progress, name="progress"),
        path("reports/<int:pk>/outcomes/<int:part_pk>", reports.outcomes, name="outcomes"),
        path("reports/<int:pk>/download/<slug:kind>", reports.download, name="download"),
        path("reports/<int:pk>/repeat/", reports.repeat, name="repeat"),
        path("reports/<int:pk>/delete/", reports.delete, name="delete"),
        path("reports/<int:pk>/thresholds/", reports.propose, name="propose"),
        path("reports/thresholds/<int:pk>/", reports.show_proposal, name="proposal"),
        path(
            "reports/thresholds/<int:pk>/cancel/", reports.cancel_proposal, name="cancel_proposal"
        ),
        path("reports/thresholds/<int:pk>/apply/", reports.apply, name="apply"),
        path("reports/thresholds/<int:pk>/undo/", reports.undo, name="undo"),
        path("reports/systems/", reports.list_systems, name="systems"),
        path("reports/systems/upload/", reports.upload_system, name="upload_system"),
        path("reports/systems/<int:pk>/labels/", reports.system_labels, name="system_labels"),
        path("reports/systems/<int:pk>/delete/", reports.delete_system, name="delete_system"),
    ],
    "training": [
        path("detectors/", training.detectors, name="detectors"),
        path("detectors/import/", training.import_file, name="import"),
        path("detectors/<int:pk>/export/", training.export, name="export"),
        path("detectors/<int:pk>/rename/", training.rename, name="rename"),
        path("detectors/<int:pk>/delete/", training.delete, name="delete"),
        path("detectors/<int:pk>/defaults/", training.set_defaults, name="defaults"),
        path("detectors/trainings/", training.progress, name="progress"),
        path("detectors/trainings/<int:pk>/retry/", training.retry, name="retry"),
        path("detectors/trainings/<int:pk>/dismiss/", training.dismiss, name="dismiss"),
    ],
    "operations": [
        path("status/", operations.status, name="status"),
        path("healthz", operations.healthz, name="healthz"),
    ],
}
urlpatterns = [path("", include((patterns, app))) for app, patterns in PAGES.items()]
urlpatterns.append(path("api/", include("aedweb.api.urls")))

handler400 = "aedweb.common.errors.bad_request"
handler403 = "aedweb.common.errors.forbidden"
handler404 = "aedweb.common.errors.not_found"
handler500 = "aedweb.common.errors.server_error"
