from django.urls import path

from aedweb.reports import views

app_name = "reports"
urlpatterns = [
    path("reports/", views.list_reports, name="list"),
    path("reports/new/", views.new, name="new"),
    path("reports/new/preview/", views.preview, name="preview"),
    path("reports/<int:pk>/", views.show, name="report"),
    path("reports/progress/<int:job_pk>", views.progress, name="progress"),
    path("reports/<int:pk>/outcomes/<int:part_pk>", views.outcomes, name="outcomes"),
    path("reports/<int:pk>/download/<slug:kind>", views.download, name="download"),
    path("reports/<int:pk>/repeat/", views.repeat, name="repeat"),
    path("reports/<int:pk>/delete/", views.delete, name="delete"),
    path("reports/<int:pk>/thresholds/", views.propose, name="propose"),
    path("reports/thresholds/<int:pk>/", views.show_proposal, name="proposal"),
    path("reports/thresholds/<int:pk>/cancel/", views.cancel_proposal, name="cancel_proposal"),
    path("reports/thresholds/<int:pk>/apply/", views.apply, name="apply"),
    path("reports/thresholds/<int:pk>/undo/", views.undo, name="undo"),
    path("reports/systems/", views.list_systems, name="systems"),
    path("reports/systems/upload/", views.upload_system, name="upload_system"),
    path("reports/systems/<int:pk>/delete/", views.delete_system, name="delete_system"),
]
