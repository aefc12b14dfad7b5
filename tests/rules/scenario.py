"""A scenario is a short program for the simulated driver: one function, run in a process of its own.

It must give exactly the findings that its `expect:` comments mark. To look at one:

    cuvet run --simulate 2 -- python3 tests/rules/scenario.py wrong_device kernel_on_foreign_memory [CASE]
"""

import os
import sys

BINDINGS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "cuda/bindings")
FINISHED = "the scenario ran to its end"


def scenario(*, cases=None, devices=1, leaks="none", options=(), says=(), notes=None, dies=False, gap=None):
    """Marks a function, which starts on device 0.

    With `cases`, a list of names, it runs once with each. The text report must hold all of `says`. `notes` lists the
    rules of the notes other than the primary context's, and `dies` allows the process to end early.
    With `gap`, the trace must be incomplete for a reason that holds this text. Without it there must be no gap.
    """
    return lambda function: function


def main(module, name, *case):
    sys.path.insert(0, BINDINGS)
    import driver

    function = getattr(__import__(module), name)
    driver.cu.Init(0)
    driver.use_device(0)
    own_module = driver.current_module[0]
    function(*case)
    if os.environ.get("SCENARIO_LEAKS", "none") != "none":
        driver.cu.ModuleUnload(own_module)
    print(FINISHED, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
