"""A page plugin that reads RTF and old Word files, which crawlplan cannot, through the program catdoc."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass

import crawlplan_sdk as sdk

TYPES = ["application/msword", "application/rtf", "text/rtf"]
SIGNATURES = (b"{\\rtf", b"\xd0\xcf\x11\xe0")


@dataclass
class Settings:
    catdoc: str = sdk.setting("catdoc", help="The program to run.")

    def __post_init__(self) -> None:
        if shutil.which(self.catdoc) is None:
            raise sdk.SettingError("catdoc", f"{self.catdoc} is not installed: on Debian, apt install catdoc")


def read(settings: Settings, page: sdk.Page) -> None:
    """Gives RTF and Word 97 files their text."""
    if page.content_type not in TYPES:
        return
    # A site may send anything, and an exception would fail the whole step. So a bad file is skipped.
    if not page.body.startswith(SIGNATURES):
        page.skip("it is neither RTF nor a Word file")
        return
    with tempfile.TemporaryFile() as file:  # catdoc seeks in its input, so a pipe will not do
        file.write(page.body)
        file.seek(0)
        converted = subprocess.run([settings.catdoc, "-w", "-d", "utf-8"], stdin=file, capture_output=True, check=False)
    if converted.returncode != 0:
        page.skip("catdoc cannot read it")
        return
    lines = [line.strip() for line in converted.stdout.decode(errors="replace").splitlines() if line.strip()]
    page.content = "\n".join(lines)
    page.title = lines[0][:100] if lines else ""
    page.fields["paragraphs"] = len(lines)


plugin = sdk.PagePlugin("word_files", Settings, read, fields={"paragraphs": int}, body=TYPES)

if __name__ == "__main__":
    sdk.serve(plugin)
