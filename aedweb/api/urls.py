from django.urls import URLPattern, path
from django.views.generic import RedirectView, TemplateView

from aedweb.api.access import guarded
from aedweb.api.definition import api

_operations, _, app_name = api.urls

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="api:docs")),
    path("docs", TemplateView.as_view(template_name="api/docs.html"), name="docs"),
    *_operations,
]
for _pattern in urlpatterns:
    assert isinstance(_pattern, URLPattern), "a nested resolver would escape the guard"
    _pattern.callback = guarded(_pattern.callback)
