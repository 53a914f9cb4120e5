"""The routes as OpenAPI."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from bot.api.http import Route
from bot.api.views import Problem

Json = dict[str, Any]


def openapi(routes: Iterable[Route]) -> Json:
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    return {
        "openapi": "3.1.0",
        "info": {"title": "phasegate", "version": "1"},
        "paths": paths,
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route) -> Json:
    query = route.query.model_json_schema() if route.query else {"properties": {}}
    parameters = [
        {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": each}
        for name, each in query["properties"].items()
    ]
    if "{id}" in route.path:
        parameters.append(
            {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
        )
    operation: Json = {
        "summary": route.handler.__doc__,
        "security": [{"token": []}] if route.needs_token else [],
        "parameters": parameters,
        "responses": {
            "2XX": {"description": "Done", **_content(route.gives)},
            "default": {"description": "Refused, with the cause", **_content(Problem)},
        },
    }
    return operation | ({"requestBody": _content(route.body)} if route.body else {})


def _content(model: type[BaseModel] | None) -> Json:
    return {"content": {"application/json": {"schema": model.model_json_schema()}}} if model else {}
