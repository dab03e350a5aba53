"""A URL filter that ends calendars whose "next month" never does."""

import re
from dataclasses import dataclass

import crawlplan_sdk as sdk

# A year and a month in the path or a value (/2031/04, =2031-04), or a year as a parameter.
YEAR = re.compile(r"[/=](\d{4})[/-](?:0?[1-9]|1[0-2])(?!\d)|[?&](?:year|y)=(\d{4})(?!\d)")


@dataclass
class Settings:
    min_year: int = sdk.setting(1995, help="The first year to crawl.", min=0)
    max_year: int = sdk.setting(help="The last year to crawl.", max=9999)

    def __post_init__(self) -> None:
        if self.max_year < self.min_year:
            raise sdk.SettingError("max_year", f"max_year is before min_year ({self.min_year})")


def decide(settings: Settings, url: str) -> sdk.Answer:
    """Rejects URLs that name a date outside a range of years."""
    for match in YEAR.finditer(url):
        year = int(match[1] or match[2])
        if not settings.min_year <= year <= settings.max_year:
            return sdk.reject(f"it is a calendar page for {year}")
    return sdk.accept()


plugin = sdk.Filter("no_calendars", Settings, decide)

if __name__ == "__main__":
    sdk.serve(plugin)
