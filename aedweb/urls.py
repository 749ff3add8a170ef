from django.urls import include, path

APPS = [
    "accounts",
    "recordings",
    "analyses",
    "truth",
    "episodes",
    "shows",
    "reports",
    "training",
    "operations",
]

urlpatterns = [
    *(path("", include(f"aedweb.{app}.urls")) for app in APPS),
    path("api/", include("aedweb.api.urls")),
]

handler400 = "aedweb.errors.bad_request"
handler403 = "aedweb.errors.forbidden"
handler404 = "aedweb.errors.not_found"
handler500 = "aedweb.errors.server_error"
