"""Signals, thread limits and the interpreter's end."""

import os
import signal
import subprocess
import sys

import lanefold as lf
import numpy as np
import pytest


def run(script, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=inherited | environment, text=True, timeout=60)


def test_ctrl_c_stops_every_kind_of_call():
    """Uninterrupted, each of these would take hours."""
    script = """if True:
        import os, signal, threading, numpy as np, lanefold as lf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x, total = np.broadcast_to(np.float32(1), 10**15), lf.Accumulator("sum")
        total.add(x[:5])
        for call in (
            lambda: lf.sum(x),
            lambda: lf.var(x.reshape(1000, -1), axis=1),
            lambda: lf.argmax(x.reshape(-1, 1000), axis=0),
            lambda: lf.reduce_segments(x, [0, 5, x.size], "sum"),
            lambda: total.add(x),
        ):
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                call()
            except KeyboardInterrupt:
                print("stopped")
        assert total.result() == lf.sum(x[:5]) == 5"""
    assert run(script).split() == ["stopped"] * 5


def test_handlers_run_during_a_call_on_the_callers_thread():
    """The call has too few values for a thread of its own. Only the second signal raises."""
    x, out, seen = np.broadcast_to(np.float64(1), (1 << 30) - 1), np.zeros(()), []

    def handler(*_):
        seen.append(lf.sum(np.ones(5000)))
        if len(seen) == 2:
            raise TimeoutError
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)

    previous = signal.signal(signal.SIGVTALRM, handler)
    lf.set_num_threads(1)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    try:
        with pytest.raises(TimeoutError):
            lf.reduce(x, ["logsumexp"] * 8, out=(out, *[None] * 7))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
        lf.set_num_threads(0)
    assert (seen, out) == ([5000, 5000], 0)


@pytest.mark.parametrize(
    "call", ["lf.sum(x)", "lf.Accumulator('sum').add(x)", "lf.sum(x[:3], axis=Slow())"]
)
def test_a_daemon_thread_is_in_a_call_at_the_end(call):
    script = f"""if True:
        import sys, threading, time, numpy as np, lanefold as lf
        x, started = np.ones(1 << 20), threading.Event()

        class Slow:
            def __index__(self):
                time.sleep(0.01)
                return 0

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        def work():
            while True:
                {call}
                started.set()

        sys.modules["lingering"] = Lingering()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        print("ending")"""
    assert run(script) == "ending\n"


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads as Linux does")
def test_the_default_honours_omp_num_threads():
    script = """if True:
        import os, numpy as np, lanefold as lf
        x, before = np.ones(1 << 23), len(os.listdir("/proc/self/task"))
        for threads in (0, 2):
            lf.set_num_threads(threads)
            lf.sum(x)
            print(lf.get_num_threads(), len(os.listdir("/proc/self/task")) - before)"""
    assert run(script, OMP_NUM_THREADS="1,4") == "1 0\n2 1\n"


def test_omp_num_threads_only_lowers_the_default():
    script = "import lanefold; print(lanefold.get_num_threads())"
    assert run(script, OMP_NUM_THREADS="-1") == run(script, OMP_NUM_THREADS="100000")


@pytest.mark.parametrize("imports", ["lanefold, threadpoolctl", "threadpoolctl, lanefold"])
def test_threadpoolctl_limits_the_threads(imports):
    pytest.importorskip("threadpoolctl")
    script = f"""if True:
        import {imports}
        for threads in (1023, 0):
            lanefold.set_num_threads(threads)
            with threadpoolctl.threadpool_limits(1):
                print(lanefold.get_num_threads())
            print(lanefold._core.thread_limit())"""
    assert run(script).split() == ["1", "1023", "1", "0"]
