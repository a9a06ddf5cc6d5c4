"""Readers for the gateway's event log and access log."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.protocol.messages import Response
from support.waiting import wait_until

Record = dict[str, Any]

TEXT_EVENT = re.compile(
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} +(?P<level>[A-Z]+) "
    r"\[(?P<name>[^,\]]*),(?P<trace_id>[0-9a-f]*),(?P<span_id>[0-9a-f]*)\] "
    r"\[(?P<pid>\d+)\] \[(?P<thread>[^\]]+)\] (?P<message>.*)")


@dataclass(frozen=True)
class Event:
    line: str
    message: str
    level: str = ""
    trace_id: str = ""
    thread: str = ""

    @staticmethod
    def parse(line: str) -> "Event":
        if match := TEXT_EVENT.fullmatch(line):
            return Event(line, match["message"], match["level"], match["trace_id"], match["thread"])
        if line.startswith("{"):
            fields = json.loads(line)
            return Event(line, fields["message"], fields["level"].upper(), fields.get("trace_id") or "",
                         str(fields["thread"]))
        return Event(line, line)


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def text(self, start: int = 0) -> str:
        """From byte `start` on."""
        return self.path.read_bytes()[start:].decode(errors="replace") if self.path.exists() else ""

    def lines(self) -> list[str]:
        """Leaves out a last line that is still being written."""
        return self.text().split("\n")[:-1]

    def wait_for_line(self, part: str) -> str:
        return wait_until(lambda: next((line for line in self.lines() if part in line), None),
                          f"a line with {part!r} in {self.path.name}")


class EventLog(LogFile):
    def matching(self, *parts: str) -> list[Event]:
        return [Event.parse(line) for line in self.lines() if all(part in line for part in parts)]

    def wait_for(self, *parts: str, count: int = 1) -> Event:
        """Waits until `count` lines hold all the parts, and returns the last of those."""
        return wait_until(lambda: self.matching(*parts)[count - 1:], f"event {count} with {parts}")[0]


class AccessLog(LogFile):
    def records(self, **wanted: object) -> list[Record]:
        parsed: list[Record] = [json.loads(line) for line in self.lines()]
        return [record for record in parsed if all(record.get(key) == wanted[key] for key in wanted)]

    def wait_for_many(self, count: int, **wanted: object) -> list[Record]:
        wait_until(lambda: len(self.records(**wanted)) >= count, f"{count} access records with {wanted}")
        return self.records(**wanted)

    def wait_for(self, **wanted: object) -> Record:
        return self.wait_for_many(1, **wanted)[0]

    def record_of(self, response: Response) -> Record:
        return self.wait_for(trace_id=response.trace_id)
