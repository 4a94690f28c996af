import sys

import psutil

from benchmarks import gpu_check
from tests.server import wait_until


def test_the_steps_fit_into_eight_minutes():
    assert sum(step.seconds for step in gpu_check.STEPS.values()) < 8 * 60


def test_a_failed_step_is_reported_with_its_output():
    verdict, output = gpu_check.run_limited([sys.executable, "-c", "raise SystemExit('no card')"], 60)
    assert (verdict, output) == ("failed", "no card\n")


def test_a_step_that_hangs_is_ended_with_all_that_it_started():
    verdict, output = gpu_check.run_limited(["sh", "-c", "sleep 600 & echo $!; wait"], 1)
    assert verdict == "timed out"
    child = int(output)
    wait_until(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie")
