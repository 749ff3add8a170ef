from django.urls import path

from aedweb.reports import views

app_name = "reports"
urlpatterns = [
    path("reports/", views.list_reports, name="list"),
    path("reports/new/", views.new, name="new"),
    path("reports/<int:pk>/", views.show, name="report"),
    path("reports/<int:pk>/progress", views.progress, name="progress"),
    path("reports/<int:pk>/outcomes/<int:part_pk>", views.outcomes, name="outcomes"),
    path("reports/<int:pk>/download/<slug:kind>", views.download, name="download"),
    path("reports/<int:pk>/repeat/", views.repeat, name="repeat"),
    path("reports/<int:pk>/apply-best/", views.apply_best, name="apply_best"),
    path("reports/<int:pk>/delete/", views.delete, name="delete"),
]
