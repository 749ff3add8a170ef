from django.urls import path

from aedweb.reports.views import reports, systems, thresholds

app_name = "reports"
urlpatterns = [
    path("reports/", reports.list_reports, name="list"),
    path("reports/new/", reports.new, name="new"),
    path("reports/new/preview/", reports.preview, name="preview"),
    path("reports/<int:pk>/", reports.show, name="report"),
    path("reports/<int:pk>/progress", reports.progress, name="progress"),
    path("reports/<int:pk>/outcomes/<int:part_pk>", reports.outcomes, name="outcomes"),
    path("reports/<int:pk>/download/<slug:kind>", reports.download, name="download"),
    path("reports/<int:pk>/repeat/", reports.repeat, name="repeat"),
    path("reports/<int:pk>/delete/", reports.delete, name="delete"),
    path("reports/<int:pk>/thresholds/", thresholds.propose, name="propose"),
    path("reports/thresholds/<int:pk>/", thresholds.show, name="proposal"),
    path("reports/thresholds/<int:pk>/progress", thresholds.progress, name="proposal_progress"),
    path("reports/thresholds/<int:pk>/cancel/", thresholds.cancel, name="cancel_proposal"),
    path("reports/thresholds/<int:pk>/apply/", thresholds.apply, name="apply"),
    path("reports/thresholds/<int:pk>/undo/", thresholds.undo, name="undo"),
    path("reports/systems/", systems.list_systems, name="systems"),
    path("reports/systems/upload/", systems.upload, name="upload_system"),
    path("reports/systems/<int:pk>/delete/", systems.delete, name="delete_system"),
]
