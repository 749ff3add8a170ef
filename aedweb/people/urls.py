from django.urls import path

from aedweb.people import views

app_name = "people"
urlpatterns = [
    path("people/", views.people, name="list"),
    path("people/<int:pk>/", views.person, name="person"),
    path("people/<int:pk>/rename", views.rename, name="rename"),
    path("people/<int:pk>/merge", views.merge, name="merge"),
    path("people/<int:pk>/relearn", views.relearn, name="relearn"),
    path("people/<int:pk>/delete", views.delete, name="delete"),
    path("people/<int:pk>/voices/<slug:decision>", views.decide, name="decide"),
    path("people/in-episode/<int:pk>", views.in_episode, name="in_episode"),
]
