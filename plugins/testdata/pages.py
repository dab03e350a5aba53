"""A page plugin that does what each page's title says."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, TypedDict

import crawlplan_sdk as sdk


class Link(TypedDict):
    url: sdk.URL
    weight: float


@dataclass
class Settings:
    pass


def read(_: Settings, page: sdk.Page) -> Any:
    match page.title:
        case "fields":
            page.fields |= {"day": date(2026, 3, 3), "links": [Link(url=sdk.URL("https://example.org/"), weight=Decimal("0.5"))]}  # type: ignore
            page.fields["tags"].append("y")
            del page.fields["dropped"]
        case "echo":
            page.title, page.content = f"{page.markdown} {page.body!r}", ""
        case "skip":
            page.skip("on request")
        case "raise":
            raise ZeroDivisionError
        case "return":
            return {"day": None}
        case "nan":
            page.fields["day"] = float("nan")
        case "none":
            page.content = None  # type: ignore[assignment]
    return None


sdk.serve(sdk.PagePlugin("pages", Settings, read, {"day": date, "links": list[Link]}, body=["text/rtf"], markdown=True))
