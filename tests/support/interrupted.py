"""Runs daseg, which sends itself a signal at an exact moment: SIGNAL MOMENT ARGUMENTS..."""

import os
import signal
import sys
import time

from daseg.cli import main
from daseg.tracking.tracker import Tracker
from daseg.training import loop
from daseg.workspace import store

number, moment = signal.Signals[sys.argv.pop(1)], sys.argv.pop(1)
seed_phase, write = loop.seed_phase, store.write_atomically


def strike_at(place):
    if place == moment:
        os.kill(os.getpid(), number)
        time.sleep(30)


def seeding(seed, phase, step):
    strike_at(f"{phase}:{step}")
    seed_phase(seed, phase, step)


def writing(path, data):
    if path.name == "result.json" and (path.parent / "histograms.npz").exists():
        path.write_text(data[: len(data) // 2])
        strike_at("writing")
    write(path, data)


signal.signal(signal.SIGINT, signal.default_int_handler)
loop.CHECKPOINT_SECONDS, loop.seed_phase, store.write_atomically = 0, seeding, writing
Tracker.log_job = Tracker.sync = lambda *_: None
main()
