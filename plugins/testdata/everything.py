"""A filter and a normalizer that use all of the SDK, and print wherever they can."""

print("before the import", flush=True)

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

import crawlplan_sdk as sdk


@dataclass
class Site:
    name: str
    depth: int = sdk.setting(2, min=1)


@dataclass
class Settings:
    words: sdk.File | None = None
    mode: Literal["fast", "slow"] = "fast"
    pause: timedelta = timedelta(seconds=1.5)
    weights: dict[str, float] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)
    strict: bool = True

    def __post_init__(self) -> None:
        self.rules = list(self.words.lines()) if self.words else []
        for rule in self.rules:
            if rule.text == "!":
                raise sdk.SettingError(rule, "no shouting")


@dataclass
class NoSettings:
    pass


def decide(s: Settings, url: str) -> sdk.Answer:
    match url:
        case "settings":
            return sdk.reject(f"{s.mode} {s.pause} {s.weights} {s.sites} {s.strict}")
        case "print":
            print("while deciding")
        case "raise":
            raise ZeroDivisionError
        case "none":
            return None  # type: ignore[return-value]
    for rule in s.rules:
        if rule.text in url:
            return sdk.reject(f"{url} is listed", by=rule)
    return sdk.accept()


print("with no line end", end="")
sdk.serve(
    sdk.Filter("everything", Settings, decide),
    sdk.Normalizer("lower", NoSettings, lambda _, url: sdk.rewrite(url.lower())),
)
