from django.urls import path

from aedweb.search import views

app_name = "search"
urlpatterns = [
    path("search/", views.search, {"view": views.WORDS}, name="words"),
    path("hot-spots/", views.search, {"view": views.HOT_SPOTS}, name="hot_spots"),
    path("search/sounds/", views.search, {"view": views.SOUNDS}, name="sounds"),
    path("search/clip/<int:pk>", views.make_clip, name="clip"),
]
