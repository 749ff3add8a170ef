from django.urls import path

from aedweb.training import views

app_name = "training"
urlpatterns = [
    path("detectors/", views.detectors, name="detectors"),
    path("detectors/import/", views.import_file, name="import"),
    path("detectors/<int:pk>/export/", views.export, name="export"),
    path("detectors/<int:pk>/rename/", views.rename, name="rename"),
    path("detectors/<int:pk>/delete/", views.delete, name="delete"),
    path("detectors/<int:pk>/defaults/", views.set_defaults, name="defaults"),
    path("detectors/trainings/", views.progress, name="progress"),
    path("detectors/trainings/<int:pk>/retry/", views.retry, name="retry"),
    path("detectors/trainings/<int:pk>/dismiss/", views.dismiss, name="dismiss"),
]
