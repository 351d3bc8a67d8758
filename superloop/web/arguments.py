"""Refuses what a request holds and its route would not read."""

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute

from superloop.api.errors import BadInput
from superloop.model.arguments import refuse_unknown, require_text
from superloop.web.replies import API


async def refuse_unread(request: Request) -> None:
    """Every route depends on this. A body's own keys are checked by its model, or by its `Form`."""
    route: APIRoute = request.scope["route"]
    fields = get_flat_params(route.dependant)
    known = [field.alias for field in fields if isinstance(field.field_info, params.Query)]
    # The fields of a query's model are plain ones, and not instances of `Query`.
    known += [field.alias for field in fields if not isinstance(field.field_info, params.Param)]
    refuse_unknown(request.query_params, known, "a query parameter")
    for name, value in [*request.query_params.multi_items(), *request.path_params.items()]:
        require_text(value, (name,))
    takes_body = route.body_field or (request.method == "POST" and not route.path.startswith(API))
    if not takes_body and (await request.body()).strip() not in (b"", b"{}", b"null"):
        raise BadInput(f"{request.method} {route.path} takes no body. Its arguments go in the address.")
