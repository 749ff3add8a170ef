from django.urls import path

from aedweb.shows import views

app_name = "shows"
urlpatterns = [
    path("shows/", views.show_list, name="list"),
    path("shows/<int:pk>/", views.show, name="show"),
    path("shows/<int:pk>/move", views.move, name="move"),
    path("shows/<int:pk>/delete", views.delete, name="delete"),
]
