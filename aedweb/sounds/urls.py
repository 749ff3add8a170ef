from django.urls import path

from aedweb.sounds import views

app_name = "sounds"
urlpatterns = [
    path("sounds/", views.searches, name="searches"),
    path("sounds/<int:pk>/", views.search, name="search"),
    path("sounds/<int:pk>/progress", views.progress, name="progress"),
    path("sounds/<int:pk>/again", views.again, name="again"),
    path("sounds/<int:pk>/label", views.label, name="label"),
    path("sounds/<int:pk>/repeats/<int:repeat_id>", views.judge, name="judge"),
    path("sounds/<int:pk>/delete", views.delete, name="delete"),
    path("episodes/<int:pk>/find-sound", views.find, name="find"),
]
