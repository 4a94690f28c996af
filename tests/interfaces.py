"""What the installed PhraseAttn offers to programs, as plain statements that can be compared across releases.

`python -m tests.interfaces` prints them. A release keeps its own under `fixtures/released/`.
"""

import dataclasses
import enum
import importlib
import inspect
import re
import typing

import typer

from phraseattn.cli.main import app
from phraseattn.inference import Cancellation, EngineSettings, Translator
from phraseattn.service.settings import Settings
from tests.server import Server
from tests.toy import toy_model

NAMES = {
    "inference": "Translator EngineSettings Translation Alternative WordLink Notice Detection Cancellation "
    "CancelledError",
    "inference.attention": "draw to_json AttentionMaps KINDS",
    "model.errors": "PhraseAttnError InputError ConfigError ModelFolderError DeviceError",
    "model.folder": "load_model",
    "training.corpus": "Cleaner Corpus Report open_corpora read_pairs read_sentences",
    "training.recipe": "load_recipe",
    "training.run": "train Summary",
}


def python_names():
    with Translator([toy_model("transformer")], device="cpu") as translator:
        instances = {Translator: translator, Cancellation: Cancellation()}
        for module, names in NAMES.items():
            for name in names.split():
                thing = getattr(importlib.import_module(f"phraseattn.{module}"), name)
                yield from _describe(f"{module}.{name}", thing, instances)


def _describe(name, thing, instances):
    if isinstance(thing, tuple):
        yield from (f"{name} holds {item}" for item in thing)
    elif not inspect.isclass(thing):
        yield from _signature(name, thing)
    elif issubclass(thing, Exception):
        yield from (f"{name} is caught as {base.__name__}" for base in thing.__mro__[:-2])
    else:
        yield from _signature(name, thing)
        fields = (
            [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        )
        for member in {*dir(instances.get(thing, thing)), *fields}:
            if not member.startswith("_") or member in ("__enter__", "__iter__"):
                yield f"{name} has {member}"
                method = getattr(thing, member, None)
                if member[0] != "_" and (inspect.isfunction(method) or inspect.ismethod(method)):
                    yield from _signature(f"{name}.{member}", method)


def _signature(name, function):
    yield f"{name} is callable"
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(parameters, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name} takes any number of {each.kind.description} arguments"
            continue
        if each.kind != each.POSITIONAL_ONLY:
            yield f"{name} takes {each.name} by keyword"
        if each.kind != each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} in place {place}"
        if each.default is each.empty:
            yield f"{name} requires {each.name}"
        elif function is not EngineSettings:  # its defaults are tuning
            yield from _default(f"{name} {each.name}", each.default)


def _default(name, value):
    if isinstance(value, str | int | float):
        yield f"{name} defaults to {getattr(value, 'value', value)!r}"


def commands(command=None, name="phraseattn"):
    command = command or typer.main.get_command(app)
    yield f"{name} is a command"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        spellings = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts
        for spelling in (*spellings, *each.secondary_opts):
            yield f"{name} takes {spelling}"
        if getattr(each, "is_flag", False):
            yield f"{name} {spellings[0]} is a flag"
        if each.multiple or each.nargs < 0:
            yield f"{name} {spellings[0]} may repeat"
        if each.required:
            yield f"{name} requires {spellings[0]}"
        yield from _default(f"{name} {spellings[0]}", each.default)
        for choice in _choices(each.type_descriptor.annotation):
            yield f"{name} {spellings[0]} may be {choice}"
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def _choices(hint):
    if isinstance(hint, enum.EnumType):
        return [member.value for member in hint]
    if typing.get_origin(hint) is typing.Literal:
        return typing.get_args(hint)
    return [choice for inner in typing.get_args(hint) for choice in _choices(inner)]


def settings():
    prefix = Settings.model_config["env_prefix"]
    for name, field in Settings.model_json_schema()["properties"].items():
        yield f"{prefix}{name.upper()} is a setting"
        yield from (f"{prefix}{name.upper()} may be {choice}" for choice in field.get("enum", ()))


def routes(server):
    document = server.client.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield f"{route} is a route"
            for each in operation.get("parameters", ()):
                yield from _fields(f"{route} {each['in']}.{each['name']}", each["schema"], schemas, True)
                if each.get("required"):
                    yield f"{route} requires {each['name']}"
            for media, body in operation.get("requestBody", {}).get("content", {}).items():
                yield from _fields(f"{route} {media} body", body["schema"], schemas, True)
            for status, reply in operation["responses"].items():
                for media, body in reply.get("content", {}).items() if status in ("200", "400") else ():
                    yield from _fields(f"{route} {status} {media}", body.get("schema", {}), schemas, False)


def _fields(name, schema, schemas, is_request):
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]] | schema
    if "type" in schema:
        yield f"{name} may be of type {schema['type']}"
    yield from (f"{name} may be {choice}" for choice in schema.get("enum", ()))
    if is_request:
        yield from _default(name, schema.get("default"))
        yield from (f"{name} requires {field}" for field in schema.get("required", ()))
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _fields(name, option, schemas, is_request)
    if "items" in schema:
        yield from _fields(f"{name}[]", schema["items"], schemas, is_request)
    for field, inner in schema.get("properties", {}).items():
        yield f"{name} has {field}"
        yield from _fields(f"{name}.{field}", inner, schemas, is_request)


def metrics(server):
    for target in ("vi", "en"):  # a translation and a warning, so that each metric has its labels
        server.client.post("/translate", json={"text": "Hello.", "source": "en", "target": target})
    text = server.client.get("/metrics").text
    for name, kind in re.findall(r"^# TYPE (phraseattn_\w+) (\w+)", text, re.MULTILINE):
        yield f"{name} is a {kind}"
    for name, labels in re.findall(r"^(phraseattn_\w+)\{(.*)\}", text, re.MULTILINE):
        for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
            yield f"{name} has the label {label}" + (f"={value}" if label in ("reason", "side") else "")


def statements(server):
    """By topic."""
    found = {
        "python": python_names(),
        "commands": commands(),
        "settings": settings(),
        "routes": routes(server),
        "metrics": metrics(server),
    }
    return {topic: set(lines) for topic, lines in found.items()}


if __name__ == "__main__":
    with Server(model="en-vi") as running:
        for topic, lines in statements(running).items():
            print(f"[{topic}]", *sorted(lines), sep="\n")
