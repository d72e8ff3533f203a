"""The large video on one thread and on two, by the clock: the machine must be idle."""

from threadpoolctl import threadpool_limits

import mixnorm as mn
from benchmarks.harness import Bench
from benchmarks.imaging_cases import street
from benchmarks.suites.imaging_video import film


def run(bench: Bench) -> None:
    case, data, seconds = "street 256x256x300", film(bench, street(256, slice(300))), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            timed = bench.measure(
                "video", case, f"{threads} threads", lambda: mn.recover(data).chosen, repeats=1
            )
        seconds.append(timed.seconds)
    bench.target("times sooner on 2 threads", seconds[0] / seconds[1], at_least=1.6, case=case)
