from django.urls import path

from aedweb.feeds import views

app_name = "feeds"
urlpatterns = [
    path("feeds/subscribe", views.subscribe, name="subscribe"),
    path("feeds/<int:pk>/", views.entries, name="entries"),
    path("feeds/<int:pk>/status", views.status, name="status"),
    path("feeds/<int:pk>/check", views.check_now, name="check"),
    path("feeds/<int:pk>/address", views.subscribe, name="change_address"),
    path("feeds/<int:pk>/download", views.fetch_entries, name="download"),
    path("feeds/<int:pk>/unsubscribe", views.unsubscribe, name="unsubscribe"),
]
