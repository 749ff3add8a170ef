from django.urls import include, path

APPS = [
    "accounts",
    "recordings",
    "library",
    "truth",
    "episodes",
    "clips",
    "shows",
    "search",
    "people",
    "totals",
    "sounds",
    "feeds",
    "reports",
    "training",
    "operations",
]

urlpatterns = [
    *(path("", include(f"aedweb.{app}.urls")) for app in APPS),
    path("api/", include("aedweb.api.urls")),
]

handler400 = "aedweb.common.errors.bad_request"
handler403 = "aedweb.common.errors.forbidden"
handler404 = "aedweb.common.errors.not_found"
handler500 = "aedweb.common.errors.server_error"
