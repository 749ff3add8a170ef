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
