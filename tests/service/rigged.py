"""`phraseattn`, with faults that a test switches on by making a file in the folder $RIG."""

import os
import time
from pathlib import Path

from phraseattn.cli.main import main
from phraseattn.inference import Translator
from phraseattn.inference.decoding.scheduler import Scheduler

real_round, real_translate = Scheduler._round, Translator.translate


def switched_on(name):
    return Path(os.environ["RIG"], name).exists()


def rigged_round(scheduler):
    while switched_on("hold") or switched_on("hang"):
        scheduler._busy_since = time.monotonic() - 3600 * switched_on("hang")
        time.sleep(0.01)
    if switched_on("die"):
        raise RuntimeError("the device is gone")
    if switched_on("slow"):
        time.sleep(0.01)
    real_round(scheduler)


def rigged_translate(translator, texts, *args, **options):
    if any("BOOM" in text for text in texts):
        raise KeyError(texts)
    return real_translate(translator, texts, *args, **options)


Scheduler._round, Translator.translate = rigged_round, rigged_translate
main()
