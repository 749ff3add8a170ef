from django.urls import path

from aedweb.operations import views

app_name = "operations"
urlpatterns = [
    path("status/", views.status, name="status"),
    path("healthz", views.healthz, name="healthz"),
]
