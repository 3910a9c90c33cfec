import unittest
from dataclasses import dataclass
from datetime import datetime, timezone
from enum import Enum
from typing import Any

from pydantic import BaseModel, Field

from muster_bus import Agent, Task, TaskError, agent
from muster_bus._attempt import failure_of
from muster_bus._payloads import Limits, encode, to_payload


class Colour(Enum):
    RED = "red"


class Ticket(BaseModel):
    text: str
    opened_at: datetime = Field(alias="openedAt")


@dataclass
class Triaged:
    ticket: Ticket
    colours: tuple[Colour, ...]


TICKET = {"text": "Help", "openedAt": "2030-01-31T09:00:00"}


class Payloads(unittest.TestCase):
    def test_writes_models_dataclasses_and_times(self) -> None:
        value = [Triaged(Ticket(**TICKET), (Colour.RED,)), datetime(2030, 1, 1, tzinfo=timezone.utc)]  # type: ignore[arg-type]
        expected = [{"ticket": TICKET, "colours": ["red"]}, "2030-01-01T00:00:00+00:00"]
        self.assertEqual(to_payload(value, "output", Limits()), expected)

    def test_refuses_what_json_would_spoil_and_names_its_place(self) -> None:
        circle: list[Any] = []
        circle.append(circle)
        cases: list[tuple[object, str, str]] = [
            ({"a": [1, float("nan")]}, "invalid-reply", "output.a[1] is nan"),
            ({"a": b"x"}, "invalid-reply", "output.a is a bytes"),
            ({1: 2}, "invalid-reply", "output has a key that is no string"),
            ([-(2**53)], "unsafe-number", "output[0] is an integer beyond"),
            (circle, "payload-too-deep", "output[0][0]"),
            ([[[[]]]], "payload-too-deep", "output[0][0][0] is nested too deep"),
            ("é" * 50, "payload-too-large", "output is 102 bytes"),
        ]
        for value, code, words in cases:
            with self.subTest(words), self.assertRaises(TaskError) as raised:
                to_payload(value, "output", Limits(max_bytes=101, max_depth=3))
            self.assertEqual((raised.exception.code, raised.exception.retryable), (code, False))
            self.assertIn(words, str(raised.exception))

    def test_takes_what_is_just_within_the_limits(self) -> None:
        self.assertEqual(to_payload([[[2**53 - 1]]], "output", Limits(22, 3)), [[[2**53 - 1]]])

    def test_escapes_a_lone_surrogate(self) -> None:
        self.assertEqual(encode("\ud800é"), '"\\ud800é"'.encode())


class Agents(unittest.TestCase):
    def test_reads_its_input_as_the_model_that_its_annotation_holds(self) -> None:
        @agent
        def triage_all(tickets: "list[Ticket]", task: Task) -> None: ...

        self.assertEqual(triage_all.name, "triage-all")
        self.assertEqual(triage_all._read_input([TICKET])[0].opened_at.year, 2030)
        with self.assertRaises(TaskError) as raised:
            triage_all._read_input([{"text": "Help", "openedAt": "a secret"}])
        self.assertEqual((raised.exception.code, raised.exception.retryable), ("invalid-input", False))
        self.assertRegex(str(raised.exception), r"^input\.0\.openedAt: ")
        self.assertNotIn("secret", str(raised.exception))

    def test_leaves_other_inputs_as_they_are(self) -> None:
        self.assertEqual(Agent(lambda input, task: None, name="any")._read_input(TICKET), TICKET)

    def test_refuses_what_could_not_be_served(self) -> None:
        with self.assertRaisesRegex(ValueError, "'<lambda>' is no name"):
            Agent(lambda input, task: None)
        with self.assertRaisesRegex(ValueError, "concurrency"):
            Agent(lambda input, task: None, name="a", concurrency=0)
        with self.assertRaisesRegex(TypeError, "takes two arguments"):
            Agent(lambda input: None, name="a")  # type: ignore[type-var]


class Failures(unittest.TestCase):
    def test_keeps_within_what_the_wire_takes(self) -> None:
        failure = failure_of(
            TaskError("x" * 5000, code="Not Kebab", retry_after=float("inf"), hold_gate=True)
        )
        self.assertEqual(failure["error"], {"code": "agent-error", "message": "x" * 4000})
        self.assertEqual((failure["retryAfterMs"], failure["holdGate"]), (3650 * 86_400_000, True))
