from django.urls import path

from aedweb.totals import views

app_name = "totals"
urlpatterns = [
    path("totals/", views.totals, name="totals"),
    path("totals.<slug:format>", views.download, name="download"),
]
