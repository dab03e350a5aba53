"""Turns a function into a crawlplan plugin. Keep this file beside the plugin.

    @dataclass
    class Settings:
        word: str = sdk.setting("calendar", help="URLs with this word are rejected.")

    def decide(settings: Settings, url: str) -> sdk.Answer:
        return sdk.reject("it holds the word") if settings.word in url else sdk.accept()

    if __name__ == "__main__":
        sdk.serve(sdk.Filter("no_word", Settings, decide))

The function gets one call at a time, and its answer must depend on the URL and the settings alone. Bytes of a URL
that are not UTF-8 arrive as lone surrogates. PagePlugin makes a plugin that reads pages. What a plugin prints
goes to crawlplan's log.

Needs Python 3.10; serving needs grpcio and protobuf too. Speaks version 1 of the protocol.
"""

from __future__ import annotations

import dataclasses
import enum
import importlib
import inspect
import io
import json
import os
import signal
import sys
import threading
import traceback
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, NewType, TypeVar

S = TypeVar("S")


class Rule(NamedTuple):
    """A place in the settings, which crawlplan shows with its file and line."""

    text: str = ""
    setting: str = ""
    line: int = 0  # from 1: the line of a file setting, or the item of a list


class Action(enum.IntEnum):
    ACCEPT = 1
    REJECT = 2
    REWRITE = 3
    FAIL = 4


class Answer(NamedTuple):
    """What a plugin says of one URL. To fail the step instead, raise an exception."""

    action: Action
    text: str = ""  # the reason, or the new URL
    rule: Rule | None = None


_ACCEPT = Answer(Action.ACCEPT)


def accept(by: Rule | None = None) -> Answer:
    """Lets the URL pass as it is."""
    return _ACCEPT if by is None else Answer(Action.ACCEPT, "", by)


def reject(reason: str, by: Rule | None = None) -> Answer:
    """Keeps the URL out of the crawl."""
    return Answer(Action.REJECT, reason, by)


def rewrite(url: str, by: Rule | None = None) -> Answer:
    """Gives a normalizer's result, which may be the URL itself."""
    return Answer(Action.REWRITE, url, by)


class SettingError(Exception):
    """A mistake in the plan. Raise it from the settings' __post_init__, with a key or one of File.lines()."""

    def __init__(self, at: str | Rule, message: str) -> None:
        super().__init__(message)
        self.rule = Rule(setting=at) if isinstance(at, str) else at


@dataclasses.dataclass(frozen=True)
class File:
    """A setting that names a file. The host has read it: this machine may not have it."""

    setting: str
    content: bytes

    def lines(self) -> Iterator[Rule]:
        """Gives each line, with no byte-order mark or line end."""
        for number, line in enumerate(io.StringIO(self.content.decode("utf-8-sig", "replace"), newline=None), 1):
            yield Rule(line.rstrip("\n"), self.setting, number)


def setting(
    default: Any = dataclasses.MISSING, *, help: str = "", min: float | None = None, max: float | None = None
) -> Any:
    """Declares a field of the settings dataclass. With no default, a plan must give it."""
    metadata = {"help": help, "min": min, "max": max}
    if isinstance(default, (list, dict)):
        return dataclasses.field(default_factory=default.copy, metadata=metadata, kw_only=True)
    return dataclasses.field(default=default, metadata=metadata, kw_only=True)


@dataclasses.dataclass(frozen=True)
class Plugin(Generic[S]):
    """A name, a settings dataclass and a function, whose docstring is the plugin's help."""

    kind: ClassVar[int]
    name: str
    settings: type[S]
    decide: Callable[[S, str], Answer]

    def configure(self, **values: Any) -> Callable[[str], Answer]:
        """Gives the function from URL to answer under these settings, for tests. Files are read from disk."""
        return types.MethodType(self.decide, _test_settings(self.settings, values))


class Filter(Plugin[S]):
    """A plugin that accepts or rejects each URL."""

    kind = 1


class Normalizer(Plugin[S]):
    """A plugin that rewrites URLs, and may reject those that it cannot read. It must leave its own results alone."""

    kind = 2


URL = NewType("URL", str)


@dataclasses.dataclass(slots=True)
class Page:
    """A stored page, as the page rules and the plugins before this one have left it.

    A plugin may change title, content, markdown and fields. If it changes content and not markdown, the Markdown
    becomes that plain text. It may set the fields that it declares, and change those that are there.
    """

    url: str = ""
    content_type: str = ""  # the media type, such as text/html
    language: str = ""
    title: str = ""
    content: str = ""
    fields: dict[str, Any] = dataclasses.field(default_factory=dict)
    markdown: str = ""  # filled in if the plugin asks for it
    body: bytes = b""  # as it was stored, if the plugin lists its type
    charset: str = ""  # what the Content-Type header says of the body's encoding, if anything
    skip_reason: str | None = None

    def skip(self, reason: str) -> None:
        """Keeps the page out of the index and the exports. The run's summary counts the pages by reason."""
        self.skip_reason = reason


@dataclasses.dataclass(frozen=True)
class PagePlugin(Generic[S]):
    """A plugin whose function reads each page and changes it in place. To fail the step, raise an exception.

    fields gives the type of each field that it sets: str, int, float, bool, date, datetime, URL, a TypedDict of
    those, or a list of any of them. body lists the media types whose bodies it gets, such as text/rtf, image/* or */*.
    """

    kind: ClassVar[int] = 3
    name: str
    settings: type[S]
    read: Callable[[S, Page], None]
    fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    body: Sequence[str] = ()
    markdown: bool = False

    def configure(self, **values: Any) -> Callable[[Page], None]:
        """Gives the function that reads a page under these settings, for tests. Files are read from disk."""
        return types.MethodType(self.read, _test_settings(self.settings, values))


def _test_settings(settings: Any, values: dict[str, Any]) -> Any:
    return _decode(settings, values, "", lambda name: Path(name).read_bytes())


_FIELD_TYPES = {str: "text", int: "number", float: "number", bool: "bool", date: "date", datetime: "date", URL: "url"}


def _describe_field(name: str, hint: Any) -> dict[str, Any]:
    field: dict[str, Any] = {"name": name, "list": typing.get_origin(hint) is list}
    item = typing.get_args(hint)[0] if field["list"] else hint
    if typing.is_typeddict(item):
        return field | {"fields": [_describe_field(*member) for member in typing.get_type_hints(item).items()]}
    if item not in _FIELD_TYPES:
        raise TypeError(f"the field {name} cannot be of type {hint!r}: use a type such as str, int or list[str]")
    return field | {"type": _FIELD_TYPES[item]}


_TYPES = {
    bool: "boolean", int: "integer", float: "number", str: "string", timedelta: "duration", File: "file",
    list: "list", dict: "map", Literal: "string", Any: "any",
}  # fmt: skip


def _inspect(hint: Any) -> tuple[str, Any, tuple[Any, ...]]:
    """Gives the protocol's name for a type, the type without "| None", and its arguments."""
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        choices = [choice for choice in typing.get_args(hint) if choice is not types.NoneType]
        hint = choices[0] if len(choices) == 1 else hint
    name = _TYPES.get(typing.get_origin(hint) or hint, "object" if dataclasses.is_dataclass(hint) else "")
    if not name:
        raise TypeError(f"a setting cannot be of type {hint}")
    return name, hint, typing.get_args(hint) or (Any,)


def _fields(settings: Any) -> Iterator[tuple[dataclasses.Field[Any], Any]]:
    hints = typing.get_type_hints(settings)
    return ((field, hints[field.name]) for field in dataclasses.fields(settings) if field.init)


def _as_in_plan(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, (bool, int, float)):
        return json.dumps(value)
    return value if isinstance(value, str) else ""  # other defaults are left to the dataclass


def _describe(hint: Any) -> dict[str, Any]:
    name, hint, arguments = _inspect(hint)
    description: dict[str, Any] = {"type": name}
    if typing.get_origin(hint) is Literal:
        description["choices"] = arguments
    elif name in ("list", "map"):
        description["item"] = _describe(arguments[-1])
    elif name == "object":
        description["fields"] = [
            _describe(member)
            | {key: _as_in_plan(field.metadata.get(key)) for key in ("help", "min", "max")}
            | {"key": field.name, "default": _as_in_plan(field.default)}
            | {"required": field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING}
            for field, member in _fields(hint)
        ]
    return description


def _decode(hint: Any, value: Any, key: str, read: Callable[[str], bytes]) -> Any:
    """Makes a value of the type from JSON."""
    name, hint, arguments = _inspect(hint)
    prefix = key and key + "."
    match name, value:
        case "object", dict():
            members = {field.name: member for field, member in _fields(hint)}
            if unknown := value.keys() - members.keys():
                raise SettingError(prefix + min(unknown), f"there is no setting {min(unknown)}")
            return hint(**{k: _decode(members[k], v, prefix + k, read) for k, v in value.items()})
        case "map", dict():
            return {k: _decode(arguments[-1], v, prefix + k, read) for k, v in value.items()}
        case "list", list():
            return [_decode(arguments[-1], v, f"{prefix}{i}", read) for i, v in enumerate(value)]
        case "file", str():
            return File(key, read(value))
        case "duration", int():
            return timedelta(microseconds=value // 1000)
        case "number", int() | float():
            return float(value)
        case ("any", _) | ("boolean", bool()) | ("integer", int()) | ("string", str()) | ("duration", timedelta()):
            return value
    raise SettingError(key, f"{key or 'the settings'} must be of type {name}")


# The messages of plugin.proto, with the fields that are used in the order of their numbers. Enums travel as integers,
# and a question mark stands for optional.
_MESSAGES = {
    "DescribeResponse": "Description[] plugins",
    "Description": "string name, int32 kind, string help, Setting[] settings, "
    "PageField[] fields, string[] body_types, bool wants_markdown",
    "PageField": "string name, string type, bool list, PageField[] fields",
    "Setting": "string key, string type, string help, string default, bool required, string[] choices, "
    "string min, string max, Setting item, Setting[] fields",
    "ConfigureRequest": "string name, int32 kind, string settings_json, FilesEntry[] files",
    "FilesEntry": "string key, bytes value",
    "ConfigureResponse": "uint32 instance, Problem[] problems",
    "Rule": "string text, string setting, uint32 line",
    "Problem": "Rule rule, uint32 column, string message, string fix, bool warning",
    "DecideRequest": "uint32 instance, bytes urls, uint32[] lengths",
    "DecideResponse": "uint32[] picks, Answer[] answers",
    "Answer": "int32 action, bytes url, string reason, Rule rule",
    "ReadRequest": "uint32 instance, Page[] pages",
    "Page": "string url, string content_type, string language, string title, string content, string fields_json, "
    "string markdown, bytes body, string charset",
    "ReadResponse": "PageAnswer[] answers",
    "PageAnswer": "string? title, string? content, string? markdown, string fields_json, string? skip, string? failure",
}


def _require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        sys.exit(
            f"{sys.executable} has no module {error.name}. Run: pip install grpcio protobuf\n"
            "On Debian, apt install python3-grpcio python3-protobuf, and start the plugin with /usr/bin/python3."
        )


def _message_classes() -> types.SimpleNamespace:
    file = _require("google.protobuf.descriptor_pb2").FileDescriptorProto(name="plugin.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (declared, field_name) in enumerate(map(str.split, fields.split(", ")), 1):
            field, item = message.field.add(name=field_name, number=number), declared.rstrip("[]?")
            field.label = field.LABEL_REPEATED if declared.endswith("[]") else field.LABEL_OPTIONAL
            if declared.endswith("?"):
                field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
                message.oneof_decl.add(name="_" + field_name)
            if item in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, "." + item
            else:
                field.type = getattr(field, "TYPE_" + item.upper())
    descriptor = _require("google.protobuf.descriptor_pool").DescriptorPool().AddSerializedFile(file.SerializeToString())
    classes: dict[str, Any] = {}
    _require("google.protobuf.internal.builder").BuildTopDescriptorsAndMessages(descriptor, __name__, classes)
    return types.SimpleNamespace(**classes)


def _as_text(text: str) -> str:
    """Keeps a message that quotes an odd URL from failing the whole call: protobuf strings must be UTF-8."""
    return text.encode("utf-8", "replace").decode()


def _wire_rule(rule: Rule | None) -> dict[str, Any] | None:
    return None if rule is None else rule._replace(text=_as_text(rule.text))._asdict()


def _wire_answer(answer: Answer) -> dict[str, Any]:
    wire: dict[str, Any] = {"action": int(answer.action), "rule": _wire_rule(answer.rule)}
    if answer.action == Action.REWRITE:
        return wire | {"url": answer.text.encode("utf-8", "surrogateescape")}
    return wire | {"reason": _as_text(answer.text)}


def _split(packed: bytes, lengths: list[int]) -> list[str]:
    end = 0
    if packed.isascii():
        text = packed.decode()
        return [text[end : (end := end + length)] for length in lengths]
    return [packed[end : (end := end + length)].decode("utf-8", "surrogateescape") for length in lengths]


def _encode_other(value: object) -> str | float:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError(f"a field cannot hold a {type(value).__name__}")


_encode = json.JSONEncoder(allow_nan=False, default=_encode_other).encode


def _encode_field(value: object) -> str:
    """A NaN or an infinity, which JSON lacks, becomes text. The host takes that for a value of the wrong type."""
    try:
        return _encode(value)
    except ValueError:
        return _encode(str(value))


def _encode_fields(fields: dict[str, Any]) -> str:
    return "{" + ",".join(f"{_encode(str(name))}:{_encode_field(value)}" for name, value in fields.items()) + "}"


def _read_page(read: Callable[[Page], object], sent: Any) -> dict[str, str]:
    """Answers with what the function has changed."""
    title, content, markdown, encoded = sent.title, sent.content, sent.markdown, sent.fields_json
    fields = json.loads(encoded) if encoded else {}
    page = Page(sent.url, sent.content_type, sent.language, title, content, fields, markdown, sent.body, sent.charset)
    returned = read(page)
    if returned is not None and returned is not page:
        raise TypeError(f"the function returned a {type(returned).__name__}: it must change the page in place")
    if page.skip_reason is not None:
        return {"skip": _as_text(page.skip_reason)}
    answer = {}
    for name, was in (("title", title), ("content", content), ("markdown", markdown)):
        now = getattr(page, name)
        if not isinstance(now, str):
            raise TypeError(f"page.{name} must be a str, not {type(now).__name__}")
        if now != was:
            answer[name] = _as_text(now)
    changed = page.fields
    if encoded:
        before = json.loads(encoded)
        changed = {name: changed.get(name) for name in before | changed if changed.get(name) != before.get(name)}
    if changed:
        answer["fields_json"] = _encode_fields(changed)
    return answer


def _function(plugin: Plugin[Any] | PagePlugin[Any]) -> Callable[..., Any]:
    return plugin.read if isinstance(plugin, PagePlugin) else plugin.decide


def _description(plugin: Plugin[Any] | PagePlugin[Any]) -> dict[str, Any]:
    description: dict[str, Any] = {"name": plugin.name, "kind": plugin.kind, "help": inspect.getdoc(_function(plugin))}
    description["settings"] = _describe(plugin.settings)["fields"]
    if isinstance(plugin, PagePlugin):
        description["fields"] = [_describe_field(*field) for field in plugin.fields.items()]
        description["body_types"] = [plugin.body] if isinstance(plugin.body, str) else plugin.body
        description["wants_markdown"] = plugin.markdown
    return description


def _report(error: BaseException) -> str:
    """Prints the traceback for the host's log, and gives the message with which the step fails."""
    traceback.print_exc()
    return _as_text(f"{type(error).__name__}: {error}")


class _Service:
    """The URLPlugin service, from the bytes of a request to those of its response."""

    def __init__(self, plugins: tuple[Plugin[Any] | PagePlugin[Any], ...]) -> None:
        self.pb = _message_classes()
        self.plugins = {(plugin.name, plugin.kind): plugin for plugin in plugins}
        self.instances: list[Callable[[Any], Any]] = []
        self.descriptions = [_description(plugin) for plugin in plugins]

    def describe(self, _: bytes) -> Any:
        return self.pb.DescribeResponse(plugins=self.descriptions).SerializeToString()

    def configure(self, data: bytes) -> Any:
        request, response = self.pb.ConfigureRequest.FromString(data), self.pb.ConfigureResponse()
        files = {file.key: file.value for file in request.files}
        try:
            plugin = self.plugins[request.name, request.kind]
            settings = _decode(plugin.settings, json.loads(request.settings_json), "", files.__getitem__)
            response.instance = len(self.instances)
            self.instances.append(types.MethodType(_function(plugin), settings))
        except SettingError as error:
            response.problems.add(rule=_wire_rule(error.rule), message=_as_text(str(error)))
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the host reports it
            response.problems.add(message=_report(error))
        return response.SerializeToString()

    def decide(self, data: bytes) -> Any:
        request, response = self.pb.DecideRequest.FromString(data), self.pb.DecideResponse()
        decide, urls = self.instances[request.instance], _split(request.urls, request.lengths[:])
        picks, shared, index = [0] * len(urls), {_ACCEPT: 0}, 0
        try:
            for index, url in enumerate(urls):
                answer = decide(url)
                if answer is _ACCEPT:
                    continue
                if not isinstance(answer, Answer):
                    raise TypeError(f"the function returned {answer!r}, not accept(), reject() or rewrite()")
                if answer.action == Action.REWRITE and answer.text == url:
                    continue
                if answer not in shared:
                    response.answers.add(**_wire_answer(answer))
                    shared[answer] = len(response.answers)
                picks[index] = shared[answer]
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the host reports it
            response.answers.add(**_wire_answer(Answer(Action.FAIL, _report(error))))
            picks[index] = len(response.answers)
        response.picks.extend(picks)
        return response.SerializeToString()

    def read(self, data: bytes) -> Any:
        request, response = self.pb.ReadRequest.FromString(data), self.pb.ReadResponse()
        read = self.instances[request.instance]
        try:
            for page in request.pages:
                response.answers.add(**_read_page(read, page))
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the host reports it
            response.answers.add(failure=_report(error))
        return response.SerializeToString()


def _exit_with_host() -> None:
    """Waits for the end of standard input, which the host holds open for as long as it lives."""
    while os.read(0, 4096):
        pass
    os._exit(0)


def serve(*plugins: Plugin[Any] | PagePlugin[Any]) -> None:
    """Answers crawlplan until it is told to stop. A program serves at most one plugin of each kind."""
    if os.environ.get("CRAWLPLAN_PLUGIN") != "urls":
        sys.exit(
            "This is a crawlplan plugin. Name it under run: in a plan, or try: "
            f"crawlplan plugin check -- {sys.executable} {sys.argv[0]}"
        )
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the host decides when Ctrl-C ends its plugins
    threading.Thread(target=_exit_with_host, daemon=True).start()
    grpc, service, stop = _require("grpc"), _Service(plugins), threading.Event()

    def shutdown(_: bytes) -> bytes:
        stop.set()
        return b""

    def handler(method: Callable[[bytes], Any]) -> Any:
        return grpc.unary_unary_rpc_method_handler(lambda request, _: method(request))

    services: dict[str, dict[str, Callable[[bytes], Any]]] = {
        "crawlplan.plugin.v1.URLPlugin": {
            "Describe": service.describe,
            "Configure": service.configure,
            "Decide": service.decide,
            "Read": service.read,
        },
        "plugin.GRPCController": {"Shutdown": shutdown},
    }
    handlers = [
        grpc.method_handlers_generic_handler(name, {key: handler(method) for key, method in methods.items()})
        for name, methods in services.items()
    ]
    server = grpc.server(ThreadPoolExecutor(1), handlers, options=[("grpc.max_receive_message_length", 1 << 30)])
    if os.name == "nt":
        address = f"tcp|127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    else:
        path = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "socket")
        server.add_insecure_port("unix:" + path)
        address = "unix|" + path
    server.start()

    sys.stdout.flush()
    os.write(1, f"\n1|1|{address}|grpc\n".encode())
    sys.stdout = sys.stderr  # which is not held back in a buffer
    stop.wait()
    server.stop(grace=1).wait()
