from django.urls import path

from aedweb.recordings import views

app_name = "recordings"
urlpatterns = [
    path("recordings/<int:pk>/playback.m4a", views.playback, name="playback"),
    path("recordings/<int:pk>/original", views.original, name="original"),
    path("recordings/<int:pk>/peaks", views.peaks, name="peaks"),
]
