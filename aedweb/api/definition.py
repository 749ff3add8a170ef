"""The API as a whole: its parts, its errors and its OpenAPI description."""

from importlib.metadata import version
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError

from aedweb.api import clips, feeds, library, people, recordings, reports, results, truth
from aedweb.api.access import checking_fields
from aedweb.api.schemas import Error
from aedweb.common.errors import error_response, not_found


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
for part in (recordings, results, clips, library, people, truth, reports, feeds):
    api.add_router("", part.router)


@api.exception_handler(HttpError)
def _stopped(request: HttpRequest, error: HttpError) -> HttpResponse:
    return error_response(request, error.status_code, str(error))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    causes = [f"{_field(problem['loc'])}: {problem['msg']}." for problem in error.errors[:5]]
    return error_response(request, 422, " ".join(causes))


api.exception_handler(Http404)(not_found)


def _field(location: tuple[str | int, ...]) -> str:
    """Ninja's locations start with where the value came from and, for a body, our argument."""
    return ".".join(map(str, location[2 if location[0] == "body" else 1 :])) or "body"
