import asyncio
import unittest
from unittest.mock import Mock, patch

from muster_bus._broker import Delivery
from muster_bus._intake import Intake


class Window(unittest.IsolatedAsyncioTestCase):
    async def test_gives_back_what_finds_no_slot_and_opens_again_as_slots_free(self) -> None:
        channel, given_back = Mock(), asyncio.Event()
        channel.basic_reject.side_effect = lambda *_, requeue: given_back.set()
        ends = {tag: asyncio.Event() for tag in range(9)}

        async def serve(delivery: Delivery) -> None:
            await ends[delivery.body[0]].wait()
            delivery.settle()

        async def end(tag: int) -> None:
            ends[tag].set()
            await asyncio.wait(intake.running, return_when=asyncio.FIRST_COMPLETED)

        def delivery(tag: int) -> Delivery:
            return Delivery(bytes([tag]), {}, "route", channel, tag)

        intake = Intake(Mock(), "queue", "instance", 4, serve, lambda: None)
        for tag in range(4):
            intake._receive_own(delivery(tag))
        with patch("muster_bus._intake.MAX_WAIT_SECONDS", 0):
            intake._receive(delivery(4))
        await given_back.wait()
        channel.basic_reject.assert_called_once_with(4, requeue=True)

        windows = [intake.shared.window]
        for ending, coming in ((0, [5]), (1, [6, 7]), (2, []), (3, [])):
            await end(ending)
            windows.append(intake.shared.window)
            for tag in coming:
                intake._receive(delivery(tag))
            self.assertLessEqual(len(intake.running), 4)
        self.assertEqual(windows, [0, 1, 2, 2, 4])
