"""Scenarios for capture-violation."""

from driver import OUT, alloc, attempt, cu, end_capture, in_thread, launch, order, stream
from scenario import scenario

FORBIDDEN = {
    "allocation": lambda s: attempt.MemAlloc(OUT, 64),  # expect: error capture-violation
    "stream_wait": lambda s: attempt.StreamSynchronize(s),  # expect: error capture-violation
    "context_wait": lambda s: attempt.CtxSynchronize(),  # expect: error capture-violation
    "query": lambda s: attempt.StreamQuery(s),  # expect: error capture-violation
    "stream_id": lambda s: attempt.StreamGetId(s, OUT),  # expect: error capture-violation
    "default_stream": lambda s: launch("ignore", 0, api=attempt),  # expect: error capture-violation
}


@scenario(cases=FORBIDDEN, says=["lost, and no graph returned"])
def later_failures_hang_under_the_first(case):
    s = stream(blocking=True)
    cu.StreamBeginCapture(s, 0)
    FORBIDDEN[case](s)
    assert launch("ignore", 0, on=s, api=attempt) == 901
    assert attempt.StreamEndCapture(s, OUT) == 901


@scenario(says=["has not joined"])
def unjoined_side_stream():
    s, side = stream(), stream()
    cu.StreamBeginCapture(s, 0)
    order(s, side)
    launch("ignore", 0, on=side)
    attempt.StreamEndCapture(s, OUT)  # expect: error capture-violation


@scenario(says=["another thread"])
def ended_on_another_thread():
    s = stream()
    cu.StreamBeginCapture(s, 0)
    in_thread(lambda: attempt.StreamEndCapture(s, OUT))  # expect: error capture-violation


@scenario(says=["CU_STREAM_CAPTURE_MODE_THREAD_LOCAL"])
def global_mode_binds_other_threads():
    context, s = cu.CtxGetCurrent(OUT), stream()
    cu.StreamBeginCapture(s, 0)
    in_thread(lambda: (cu.CtxSetCurrent(context), attempt.MemAlloc(OUT, 64)))  # expect: error capture-violation
    attempt.StreamEndCapture(s, OUT)


@scenario()
def legal_calls():
    s = stream(blocking=True)
    cu.StreamBeginCapture(s, 2)
    alloc()
    assert attempt.StreamIsCapturing(0, OUT) == 906
    scratch = cu.MemAllocAsync(OUT, 64, s)
    launch("write", scratch, on=s)
    cu.MemFreeAsync(scratch, s)
    graph = end_capture(s)
    for _ in range(3):
        cu.GraphLaunch(graph, s)


ESCAPES = {
    "kernel": lambda made, used: launch("copy", made, used),  # expect: error capture-violation
    "copy": lambda made, used: cu.MemcpyDtoDAsync(used, made, 64, 0),  # expect: error capture-violation
    "first_kernel": lambda made, used: launch("copy", alloc(), used),  # expect: warning capture-violation
    "memset": lambda made, used: cu.MemsetD8Async(made, 0, 64, 0),  # expect: warning capture-violation
}


@scenario(cases=ESCAPES, says=["missing from every replay"])
def work_escapes(case):
    s, made, used = stream(), alloc(), alloc()
    cu.StreamBeginCapture(s, 2)
    launch("write", made, on=s)
    ESCAPES[case](made, used)
    launch("read", used, on=s)
    graph = end_capture(s)
    for _ in range(3):
        cu.GraphLaunch(graph, 0)


@scenario()
def independent_work_beside_a_capture():
    context, s, side = cu.CtxGetCurrent(OUT), stream(), stream()
    weights, table, constants, result, other = (alloc() for _ in range(5))
    cu.StreamBeginCapture(s, 2)
    launch("copy", weights, result, on=s)
    launch("copy", weights, other, on=side)
    launch("write", result + 2048, on=side)
    cu.MemcpyDtoDAsync(table, other, 64, side)
    launch("write", constants, on=side)
    in_thread(lambda: (cu.CtxSetCurrent(context), launch("read", result, on=side)))
    launch("read", table, on=s)
    launch("read", constants, on=s)
    graph = end_capture(s)
    launch("read", result, on=side)
    cu.GraphLaunch(graph, side)
