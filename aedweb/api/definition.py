"""The API as a whole: the checks of each request's token and fields, its errors and description."""

import json
from collections.abc import Collection
from importlib.metadata import version
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.utils.deprecation import MiddlewareMixin
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation

from aedweb.accounts.access import SAFE_METHODS
from aedweb.api import clips, feeds, library, people, recordings, reports, results, truth
from aedweb.api.models import owner_of
from aedweb.api.schemas import Error
from aedweb.common.errors import Refusal, error_response, not_found
from aedweb.common.forms import View

NO_TOKEN = "Send a valid token as `Authorization: Bearer TOKEN`. `aedweb token USERNAME` makes one."
FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")
PLACES = {"query": "the query", "form": "the form", "file": "the form", "body": "the JSON body"}


class TokenMiddleware(MiddlewareMixin):
    """Finds the caller before any of the request's body is parsed. `AccessMiddleware` follows."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponseBase | None:
        if not request.path_info.startswith("/api/"):
            return None
        if user := _caller(request):
            request.user = user
            return None
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            return redirect_to_login(request.get_full_path())
        response = error_response(request, 401, NO_TOKEN)
        response["WWW-Authenticate"] = "Bearer"
        return response

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code == 405 and request.path_info.startswith("/api/"):
            allowed = response["Allow"]
            response = error_response(request, 405, f"This address takes only {allowed}.")
            response["Allow"] = allowed
        return response


def _caller(request: HttpRequest) -> User | None:
    """A browser's login may only read, so no other site can make it change anything."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return owner_of(secret.strip())
    if request.method in SAFE_METHODS and isinstance(request.user, User):
        return request.user
    return None


def checking_fields(run: Any) -> View:
    """Wraps `Operation.run`, and refuses unknown fields: a misspelt one must not pass for done."""

    def checked(request: HttpRequest, **path: Any) -> HttpResponseBase:
        _check(request, run.__self__)
        return run(request, **path)

    return checked


def _check(request: HttpRequest, operation: Operation) -> None:
    models = {model.__ninja_param_source__: model for model in operation.models}
    taken = {source: _names(models[source]) for source in PLACES if source in models}
    sent: dict[str, dict[str, list[Any]]]
    if "body" in taken:
        sent = {"body": {name: [""] for name in _json(request)}}
    elif "form" in taken or "file" in taken:
        if request.content_type not in FORMS and request.body:
            raise Refusal("body: Send the fields and the file as a form.", 422)
        sent = {"form": dict(request.POST.lists()), "file": dict(request.FILES.lists())}
    else:
        # Clients differ in where they put the fields of a POST, so these may come either way.
        query = request.GET.copy()
        for name, values in _body_as_query(request).lists():
            query.setlist(name, [*query.getlist(name), *values])
        request.GET = query  # type: ignore[assignment]
        sent = {"file": dict(request.FILES.lists())}
    for source, fields in {"query": dict(request.GET.lists()), **sent}.items():
        lists = getattr(models.get(source), "__ninja_collection_fields__", ())
        for name, values in fields.items():
            if name not in taken.get(source, ()):
                raise Refusal(_unknown(name, taken), 422)
            if len(set(values)) > 1 and name not in lists:
                raise Refusal(f"{name}: Send exactly one.", 422)


def _names(model: Any) -> Collection[str]:
    if whole := getattr(model, "__read_from_single_attr__", None):
        model = model.model_fields[whole].annotation
    return getattr(model, "__ninja_flatten_map__", None) or model.model_fields


def _json(request: HttpRequest) -> dict[str, Any]:
    try:
        fields = json.loads(request.body or "{}")
    except (ValueError, RecursionError) as error:
        raise Refusal("Cannot parse the request's body as JSON.", 400) from error
    if not isinstance(fields, dict):
        raise Refusal("body: Send a JSON object.", 422)
    return fields


def _body_as_query(request: HttpRequest) -> QueryDict:
    if request.content_type in FORMS:
        return request.POST if request.method == "POST" else QueryDict(request.body)
    query = QueryDict(mutable=True)
    for name, value in _json(request).items():
        values = value if isinstance(value, list) else ["" if value is None else value]
        query.setlist(name, [x if isinstance(x, str) else json.dumps(x) for x in values])
    return query


def _unknown(name: str, taken: dict[str, Collection[str]]) -> str:
    for source, names in taken.items():
        if name in names:
            return f"{name}: Send this{' as a file' * (source == 'file')} in {PLACES[source]}."
    known = ", ".join(name for names in taken.values() for name in names) or "none"
    return f"{name[:100]}: No such field. This request takes {known}."


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        """Adds what the middleware and the error handlers do for every operation."""
        schema = super().get_openapi_schema(**options)
        components = schema["components"]
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        components["schemas"]["Error"] = Error.model_json_schema()
        schema["security"] = [{"token": []}]
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        for operations in schema["paths"].values():
            for operation in operations.values():
                operation["summary"] = operation["summary"].capitalize()
                operation["responses"]["4XX"] = {"description": "Refused", "content": content}
        return schema

    def get_openapi_operation_id(self, operation: Any) -> str:
        return str(operation.view_func.__name__)


api = Api(title="aedweb", version=version("aedweb"), urls_namespace="api", docs_url=None)
api.add_decorator(checking_fields, mode="view")
api.exception_handler(Http404)(not_found)
for part in (recordings, results, clips, library, people, truth, reports, feeds):
    api.add_router("", part.router)


@api.exception_handler(HttpError)
def _stopped(request: HttpRequest, error: HttpError) -> HttpResponse:
    return error_response(request, error.status_code, str(error))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    causes = [f"{_field(problem['loc'])}: {problem['msg']}." for problem in error.errors[:5]]
    return error_response(request, 422, " ".join(causes))


def _field(location: tuple[str | int, ...]) -> str:
    """Ninja's locations start with where the value came from and, for a body, our argument."""
    return ".".join(map(str, location[2 if location[0] == "body" else 1 :])) or "body"
