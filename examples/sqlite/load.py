"""Keeps a SQLite table in step with a crawl. It is run by an exec step, with the database's path as its argument."""

import json
import sqlite3
import sys
from collections.abc import Iterable
from contextlib import closing

TABLE = "CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, title TEXT, content TEXT, fields TEXT)"


def apply(database: sqlite3.Connection, lines: Iterable[bytes]) -> dict[str, int]:
    """Applies each row. After a crash the same rows come again, so applying one twice must change nothing."""
    loaded = deleted = 0
    for line in lines:
        row = json.loads(line)
        if row["op"] == "delete":
            database.execute("DELETE FROM pages WHERE url = ?", [row["url"]])
            deleted += 1
        else:
            values = [row["url"], row["title"], row["content"], json.dumps(row["fields"])]
            database.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?)", values)
            loaded += 1
    return {"loaded": loaded, "deleted": deleted}


def main() -> None:
    with closing(sqlite3.connect(sys.argv[1])) as database:
        database.execute(TABLE)
        with database:  # one transaction, so that readers see a whole night's changes or none
            outputs = apply(database, sys.stdin.buffer)
    print(json.dumps(outputs))


if __name__ == "__main__":
    main()
