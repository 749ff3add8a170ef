from django.urls import path

from aedweb.truth import views

app_name = "truth"
urlpatterns = [
    path("truth/<int:pk>/", views.upload, name="upload"),
    path("truth/<int:pk>/files/<int:file_pk>/", views.preview, name="preview"),
    path("truth/<int:pk>/original/", views.original, name="original"),
    path("truth/<int:pk>/delete/", views.delete, name="delete"),
]
