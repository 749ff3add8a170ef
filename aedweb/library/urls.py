from django.urls import path

from aedweb.analyses import actions
from aedweb.analyses.removal import delete_recording
from aedweb.library import views

app_name = "library"
urlpatterns = [
    path("", views.library, name="library"),
    path("library/rows", views.rows, name="rows"),
    path("library/pick", views.pick, name="pick"),
    path("library/outdated", views.offer, {"state": "outdated"}, name="outdated"),
    path("library/untranscribed", views.offer, {"state": "transcribable"}, name="untranscribed"),
    path("library/upload", views.upload, name="upload"),
    path("library/selection/<str:action>", views.act_on_selection, name="selection"),
    path("library/<int:pk>/rename", views.rename, name="rename"),
    path("library/<int:pk>/reanalyse", views.reanalyse, name="reanalyse"),
    path("library/<int:pk>/cancel", views.act, {"action": actions.cancel}, name="cancel"),
    path("library/<int:pk>/retry", views.act, {"action": actions.retry}, name="retry"),
    path("library/<int:pk>/delete", views.act, {"action": delete_recording}, name="delete"),
]
