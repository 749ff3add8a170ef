"""Every address of the site, by app and with the methods that it takes. The API lists its own."""

from collections.abc import Callable

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path
from django.views.decorators.http import require_http_methods
from django.views.generic import RedirectView, TemplateView

from aedweb.accounts import views as accounts
from aedweb.analyses import actions
from aedweb.analyses.transcription import cancel_words
from aedweb.api.definition import api
from aedweb.clips import views as clips
from aedweb.common.forms import View
from aedweb.episodes import playback
from aedweb.episodes import views as episodes
from aedweb.episodes.downloads import hand_off, pbcore
from aedweb.feeds import views as feeds
from aedweb.library import views as library
from aedweb.library.listing import progress
from aedweb.operations import views as operations
from aedweb.people import views as people
from aedweb.reports import views as reports
from aedweb.search import views as search
from aedweb.shows import views as shows
from aedweb.sounds import views as sounds
from aedweb.totals import tables as totals
from aedweb.training import views as training
from aedweb.truth import views as truth


def _taking(*methods: str) -> Callable[..., URLPattern]:
    def address(route: str, view: View, name: str, /, **arguments: object) -> URLPattern:
        return path(route, require_http_methods([*methods])(view), arguments, name=name)

    return address


get, post, form = _taking("GET", "HEAD"), _taking("POST"), _taking("GET", "HEAD", "POST")

PAGES: dict[str, list[URLPattern | URLResolver]] = {
    "accounts": [
        form("accounts/", accounts.list_accounts, "list"),
        form("accounts/login/", accounts.Login.as_view(), "login"),
        form("accounts/logout/", LogoutView.as_view(), "logout"),
        form("accounts/password/", accounts.ChangePassword.as_view(), "password"),
        post("accounts/<int:pk>/role/", accounts.change_role, "role"),
        form("accounts/<int:pk>/password/", accounts.reset_password, "reset_password"),
        post("accounts/<int:pk>/remove/", accounts.remove, "remove"),
        form("setup/<str:token>/", accounts.setup, "setup"),
    ],
    "recordings": [
        form("recordings/<int:pk>/playback.m4a", playback.playback, "playback"),
        get("recordings/<int:pk>/copy.m4a", playback.copy, "copy"),
        get("recordings/<int:pk>/decoded.wav", playback.decoded, "decoded"),
        get("recordings/<int:pk>/original", playback.original, "original"),
        get("recordings/<int:pk>/peaks", episodes.peaks, "peaks"),
    ],
    "library": [
        get("", library.library, "library"),
        get("library/rows", library.rows, "rows"),
        get("library/progress", progress, "progress"),
        get("library/pick", library.pick, "pick"),
        form("library/outdated", library.offer, "outdated", state="outdated"),
        form("library/untranscribed", library.offer, "untranscribed", state="transcribable"),
        post("library/upload", library.upload, "upload"),
        post("library/selection/<str:action>", library.act_on_selection, "selection"),
        form("music-log.<slug:format>", library.music_log, "music_log"),
        post("library/<int:pk>/rename", library.rename, "rename"),
        post("library/<int:pk>/reanalyse", library.reanalyse, "reanalyse"),
        post("library/<int:pk>/cancel", library.act, "cancel", action=actions.cancel),
        post("library/<int:pk>/stop", library.act, "cancel_words", action=cancel_words),
        form("library/<int:pk>/transcript", library.transcript, "transcript"),
        post("library/<int:pk>/retry", library.act, "retry", action=actions.retry),
        post("library/<int:pk>/delete", library.act, "delete", action=actions.delete_recording),
    ],
    "truth": [
        form("truth/<int:pk>/", truth.upload, "upload"),
        form("truth/<int:pk>/files/<int:file_pk>/", truth.preview, "preview"),
        get("truth/<int:pk>/original/", truth.original, "original"),
        post("truth/<int:pk>/delete/", truth.delete, "delete"),
    ],
    "episodes": [
        get("episodes/<int:pk>/", episodes.episode, "episode"),
        get("episodes/<int:pk>/state", episodes.state, "state"),
        get("episodes/<int:pk>/curves/<slug:kind>", episodes.curves, "curves"),
        get("episodes/<int:pk>/words", episodes.words, "words"),
        post("episodes/<int:pk>/changes/<slug:name>", episodes.change, "change"),
        post("episodes/<int:pk>/transcribe", episodes.transcribe, "transcribe"),
        post("episodes/<int:pk>/repair", episodes.repair, "repair"),
        post("episodes/<int:pk>/result", episodes.show_result, "show_result"),
        post("episodes/<int:pk>/truth", episodes.save_truth, "save_truth"),
        get("episodes/<int:pk>/exports/pbcore", pbcore, "pbcore"),
        get("episodes/<int:pk>/exports/<slug:key>", episodes.export, "export"),
        get("episodes/<int:pk>/clip.<slug:format>", episodes.clip, "clip"),
        get("episodes/<int:pk>/export.<slug:format>", episodes.episode_view(hand_off), "hand_off"),
        get("episodes/<int:pk>/reel.<slug:format>", episodes.reel, "reel"),
        get("episodes/<int:pk>/starred.<slug:format>.zip", episodes.starred_zip, "starred_zip"),
    ],
    "clips": [
        get("episodes/<int:pk>/videos/", clips.episode_videos, "episode"),
        get("episodes/<int:pk>/videos/summary", clips.summary, "summary"),
        post("episodes/<int:pk>/videos/render", clips.render_many, "render"),
        get("episodes/<int:pk>/videos/all.zip", clips.videos_zip, "zip"),
        form("episodes/<int:pk>/videos/<int:spot_id>/", clips.videos_of_spot, "spot"),
        get("episodes/<int:pk>/videos/<int:spot_id>/storyboard", clips.storyboard, "storyboard"),
        get("episodes/<int:pk>/videos/<int:spot_id>/still.jpg", clips.still, "still", whole=False),
        get("episodes/<int:pk>/videos/<int:spot_id>/source.jpg", clips.still, "source", whole=True),
        get("videos/<int:pk>/", clips.tile, "tile"),
        get("videos/<int:pk>/video.mp4", clips.file, "file"),
        post("videos/<int:pk>/again", clips.again, "again"),
        post("videos/<int:pk>/cancel", clips.cancel, "cancel"),
        post("videos/<int:pk>/delete", clips.delete, "delete"),
    ],
    "shows": [
        form("shows/", shows.show_list, "list"),
        get("shows/<int:pk>/", shows.show, "show"),
        form("shows/<int:pk>/settings/", shows.settings, "settings"),
        form("shows/<int:pk>/settings/sample.jpg", shows.sample, "sample"),
        get("shows/<int:pk>/clips/", RedirectView.as_view(pattern_name="shows:settings"), "clips"),
        get("shows/<int:pk>/videos/", shows.videos, "videos"),
        post("shows/<int:pk>/move", shows.move, "move"),
        post("shows/<int:pk>/delete", shows.delete, "delete"),
    ],
    "search": [
        get("search/", search.search, "words", view=search.WORDS),
        get("hot-spots/", search.search, "hot_spots", view=search.HOT_SPOTS),
        get("search/sounds/", search.search, "sounds", view=search.SOUNDS),
        post("search/clip/<int:pk>", search.make_clip, "clip"),
    ],
    "people": [
        get("people/", people.people, "list"),
        get("people/<int:pk>/", people.person, "person"),
        post("people/<int:pk>/rename", people.rename, "rename"),
        post("people/<int:pk>/merge", people.merge, "merge"),
        post("people/<int:pk>/namesakes", people.merge_namesakes, "namesakes"),
        post("people/<int:pk>/separate", people.separate, "separate"),
        post("people/<int:pk>/relearn", people.relearn, "relearn"),
        post("people/<int:pk>/delete", people.delete, "delete"),
        post("people/<int:pk>/voices/<slug:decision>", people.decide, "decide"),
        get("people/in-episode/<int:pk>", people.in_episode, "in_episode"),
    ],
    "totals": [
        get("totals/", totals.totals, "totals"),
        get("totals.<slug:format>", totals.download, "download"),
    ],
    "sounds": [
        get("sounds/", sounds.searches, "searches"),
        get("sounds/<int:pk>/", sounds.search, "search"),
        get("sounds/<int:pk>/progress", sounds.progress, "progress"),
        post("sounds/<int:pk>/again", sounds.again, "again"),
        post("sounds/<int:pk>/label", sounds.label, "label"),
        post("sounds/<int:pk>/repeats/<int:repeat_id>", sounds.judge, "judge"),
        post("sounds/<int:pk>/delete", sounds.delete, "delete"),
        post("episodes/<int:pk>/find-sound", sounds.find, "find"),
    ],
    "feeds": [
        post("feeds/subscribe", feeds.subscribe, "subscribe"),
        get("feeds/<int:pk>/", feeds.entries, "entries"),
        get("feeds/<int:pk>/status", feeds.status, "status"),
        post("feeds/<int:pk>/check", feeds.check_now, "check"),
        post("feeds/<int:pk>/pause", feeds.set_paused, "pause", paused=True),
        post("feeds/<int:pk>/resume", feeds.set_paused, "resume", paused=False),
        post("feeds/<int:pk>/stop", feeds.stop_downloads, "stop"),
        post("feeds/<int:pk>/address", feeds.subscribe, "change_address"),
        post("feeds/<int:pk>/download", feeds.fetch_entries, "download"),
        post("feeds/<int:pk>/unsubscribe", feeds.unsubscribe, "unsubscribe"),
    ],
    "reports": [
        get("reports/", reports.list_reports, "list"),
        form("reports/new/", reports.new, "new"),
        post("reports/new/preview/", reports.preview, "preview"),
        get("reports/<int:pk>/", reports.show, "report"),
        get("reports/progress/<int:job_pk>", reports.progress, "progress"),
        get("reports/<int:pk>/outcomes/<int:part_pk>", reports.outcomes, "outcomes"),
        get("reports/<int:pk>/download/<slug:kind>", reports.download, "download"),
        post("reports/<int:pk>/repeat/", reports.repeat, "repeat"),
        post("reports/<int:pk>/delete/", reports.delete, "delete"),
        post("reports/<int:pk>/thresholds/", reports.propose, "propose"),
        get("reports/thresholds/<int:pk>/", reports.show_proposal, "proposal"),
        post("reports/thresholds/<int:pk>/cancel/", reports.cancel_proposal, "cancel_proposal"),
        post("reports/thresholds/<int:pk>/apply/", reports.apply, "apply"),
        post("reports/thresholds/<int:pk>/undo/", reports.undo, "undo"),
        get("reports/systems/", reports.list_systems, "systems"),
        post("reports/systems/upload/", reports.upload_system, "upload_system"),
        form("reports/systems/<int:pk>/labels/", reports.system_labels, "system_labels"),
        post("reports/systems/<int:pk>/delete/", reports.delete_system, "delete_system"),
    ],
    "training": [
        form("detectors/", training.detectors, "detectors"),
        post("detectors/import/", training.import_file, "import"),
        get("detectors/<int:pk>/export/", training.export, "export"),
        post("detectors/<int:pk>/rename/", training.rename, "rename"),
        post("detectors/<int:pk>/delete/", training.delete, "delete"),
        form("detectors/<int:pk>/defaults/", training.set_defaults, "defaults"),
        get("detectors/trainings/", training.progress, "progress"),
        post("detectors/trainings/<int:pk>/retry/", training.retry, "retry"),
        post("detectors/trainings/<int:pk>/dismiss/", training.dismiss, "dismiss"),
    ],
    "operations": [
        get("status/", operations.status, "status"),
        get("healthz", operations.healthz, "healthz"),
    ],
    "api": [
        get("api/", RedirectView.as_view(pattern_name="api:docs"), "root"),
        get("api/docs", TemplateView.as_view(template_name="api/docs.html"), "docs"),
        path("api/", include(api.urls[0])),
    ],
}
urlpatterns = [path("", include((patterns, app))) for app, patterns in PAGES.items()]

handler400 = "aedweb.common.errors.bad_request"
handler403 = "aedweb.common.errors.forbidden"
handler404 = "aedweb.common.errors.not_found"
handler500 = "aedweb.common.errors.server_error"
