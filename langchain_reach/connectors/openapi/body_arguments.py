"""A body as arguments: one for each field of an object, and otherwise one named `body`."""

from langchain_reach.connectors.openapi.bodies import Body, Field
from langchain_reach.connectors.openapi.document import Node, mapping, text
from langchain_reach.connectors.openapi.media import Media
from langchain_reach.connectors.openapi.parameters import style_of
from langchain_reach.connectors.openapi.schemas import Schemas
from langchain_reach.connectors.openapi.signature import Signature
from langchain_reach.connectors.openapi.uploads import upload_schema
from langchain_reach.schemas.shapes import Shape, shape_of

# A schema with only these says nothing that its fields do not.
_SIMPLE = {"type", "properties", "required", "additionalProperties", "allOf", "$ref", "$defs", "description", "default"}


def add_body(signature: Signature, schemas: Schemas, media: Media) -> Body | None:
    """Raises `Unusable`."""
    if media.kind == "raw":
        return _raw(signature, media)
    uses: set[str] = set()
    schema = schemas.convert(media.schema, uses)
    whole = schemas.standalone(schema, uses)
    signature.uses |= uses
    shape = shape_of(whole)
    is_object = "object" in shape.allowed and not any(_is_other(each) for group in shape.choices for each in group)
    if is_object and shape.properties and not shape.patterns:
        return _spread(signature, media, shape, whole)
    if is_object and not shape.properties and not shape.patterns and shape.get("additionalProperties") is False:
        return Body(media) if media.required else None
    if media.kind != "json":
        if "object" not in shape.allowed:
            return _raw(signature, media)
        schema = {"type": "object", "allOf": [schema]}
    description = media.description or text(shape.get("description"))
    if "patch" in media.content_type:
        description = f"Sent as {media.content_type}. {description}".strip()
    return Body(media, signature.add("body", "body", schema, media.required, description))


def _raw(signature: Signature, media: Media) -> Body:
    note = "" if "*" in media.content_type else f"Sent as {media.content_type}. "
    return Body(media, signature.add("body", "body", upload_schema(note + media.description), media.required), raw=True)


def _is_other(alternative: Shape) -> bool:
    return "object" not in alternative.allowed and alternative.allowed.keys() != {"null"}


def _spread(signature: Signature, media: Media, shape: Shape, whole: Node) -> Body:
    body, certain = Body(media), set(map(id, shape.parts))
    for name, owners in shape.properties.items():
        schema = _field_schema(name, owners, certain)
        if schema is None:
            continue
        if media.kind != "json" and signature.supplied.covers("query", name, text(schema.get("description"))):
            body.withheld.add(name)
            continue
        upload = False
        if media.kind == "multipart":
            child = shape.child(name)
            many = _is_file("", child.items)
            if upload := many or _is_file(name, child):
                schema = upload_schema(text(child.get("description")), many)
        required = name in shape.required
        note = (
            f"Needed with any other field of the body. {text(shape.child(name).get('description'))}"
            if required and not media.required
            else ""
        )
        argument = signature.add("body", name, schema, required and media.required, note.strip())
        writing = mapping(media.encoding.get(name))
        content_type = text(writing.get("contentType"))
        usual = "json" if "json" in content_type and "string" not in shape.child(name).allowed else "plain"
        body.fields[argument] = Field(style_of(name, argument, writing, usual), content_type, upload)
    _add_rules(signature, shape, body)
    if not all(part.keys() <= _SIMPLE for part in shape.parts) and not body.withheld and media.kind != "multipart":
        body.schema = whole
    body.withheld |= signature.supplied.maybe_bound  # not as an unlisted field either
    return body


def _field_schema(name: str, owners: list[Node], certain: set[int]) -> Node | None:
    """What every declaration says or, for a field of some alternatives only, what one of them does."""
    always = [owner["properties"][name] for owner in owners if id(owner) in certain]
    found = always or [owner["properties"][name] for owner in owners]
    if False in always or (found and all(each is False for each in found)):
        return None
    return {"allOf" if always else "anyOf": found} if len(found) > 1 else found[0] if found else {}


def _is_file(name: str, shape: Shape) -> bool:
    if shape.get("format") == "binary" or shape.get("contentEncoding") == "binary":
        return True
    if shape.get("contentMediaType") and not shape.get("contentEncoding"):
        return True
    if any(each.get("format") == "binary" for each in shape.members):
        return True
    return name == "file" and "string" in shape.allowed  # often declared as a mere string


def _add_rules(signature: Signature, shape: Shape, body: Body) -> None:
    """Which fields go together. A bound one is taken out of the schema later, so no rule may need it."""
    arguments = {
        field.style.name: argument
        for argument, field in body.fields.items()
        if signature.supplied.maybe_bound.isdisjoint((argument, field.style.name))
    }
    needed = [arguments[name] for name in shape.required if name in arguments]
    if needed and not body.media.required:
        signature.rules["dependentRequired"] = dict.fromkeys(arguments.values(), needed)
    for group in shape.choices[:1] if body.media.required else ():
        needs = [[arguments[name] for name in each.required if name in arguments] for each in group]
        if all(needs):
            signature.rules["anyOf"] = [{"required": need} for need in needs]
    if shape.open:
        body.open = True
        extras = shape.get("additionalProperties")
        signature.rules["additionalProperties"] = extras if isinstance(extras, dict) else True
