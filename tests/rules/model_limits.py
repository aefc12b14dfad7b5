"""Scenarios on both sides of the model's limits. Within one a bug is found, and past it the trace is incomplete."""

import ctypes

from driver import OUT, PTX, add_kernel, alloc, attempt, cu, instantiate, kernel, launch, memset_node, stream
from scenario import scenario
from unsimulated import stand_in


def graph_that_writes_freed_memory(other):
    graph, p = other.GraphCreate(OUT, 0), alloc()
    other.GraphAddMemsetNode(OUT, graph, None, 0, memset_node(p, 16), 0)
    cu.MemFree(p)
    return graph


def nested(other, depth):
    graph = graph_that_writes_freed_memory(other)
    for _ in range(depth):
        other.GraphAddChildGraphNode(OUT, outer := other.GraphCreate(OUT, 0), None, 0, graph)
        graph = outer
    return other.GraphInstantiateWithFlags(OUT, graph, 0)


@scenario()
def deeply_nested_graphs():
    other = stand_in()
    other.GraphLaunch(nested(other, 1024), 0)  # expect: error use-after-free


@scenario(gap="nested more than 1024 deep", cases=["1025", "20000"])
def graphs_nested_too_deep(case):
    other = stand_in()
    other.GraphLaunch(nested(other, int(case)), 0)


@scenario()
def many_large_executable_graphs():
    other = stand_in()
    graph, after = graph_that_writes_freed_memory(other), []
    for _ in range(5000):
        after = [other.GraphAddEmptyNode(OUT, graph, after, len(after))]
    executables = [other.GraphInstantiateWithFlags(OUT, graph, 0) for _ in range(1000)]
    other.GraphLaunch(executables[-1], 0)  # expect: error use-after-free


@scenario(gap="too large")
def a_graph_that_doubles_again_and_again():
    other = stand_in()
    graph, after = other.GraphCreate(OUT, 0), []
    for _ in range(100):
        after = [other.GraphAddEmptyNode(OUT, graph, after, len(after))]
    for _ in range(60):
        after = [other.GraphAddChildGraphNode(OUT, graph, after, 1, graph)]
    other.GraphLaunch(other.GraphInstantiateWithFlags(OUT, graph, 0), 0)


@scenario(gap="creation is not in the trace", cases=["launched", "instantiated"])
def an_unknown_graph(case):
    other = stand_in()
    other.GraphLaunch(0x77 if case == "launched" else other.GraphInstantiateWithFlags(OUT, 0x77, 0), 0)


@scenario(gap="launched from the device")
def a_graph_for_launches_from_the_device():
    instantiate(cu.GraphCreate(OUT, 0), 4)


@scenario(gap="cuMemBatchDecompressAsync")
def decompression():
    stand_in().MemBatchDecompressAsync(bytes(64), 1, 0, None, stream())


def launch_branches(count):
    graph, p, ignore = cu.GraphCreate(OUT, 0), alloc(), kernel("ignore")
    add_kernel(graph, "write", p)
    for _ in range(count - 1):
        add_kernel(graph, "ignore", 0)
    launch(ignore, 0, on=(s := stream()))
    cu.GraphLaunch(instantiate(graph), s)
    return p


@scenario()
def many_unfinished_branches():
    launch("read", launch_branches(1000), on=stream())  # expect: error stream-race


@scenario(gap="unfinished streams or graph branches")
def too_many_unfinished_branches():
    launch_branches(1100)


def release_functions(other, count):
    """Returns the handle of the first one."""
    module, functions = other.ModuleLoadData(OUT, PTX), (ctypes.c_uint64 * 1000)()
    handles = []
    for _ in range(count // len(functions)):
        other.ModuleEnumerateFunctions(functions, len(functions), module)
        handles.append(functions[0])
    other.ModuleUnload(module)
    return handles[0]


@scenario()
def forgetting_what_is_never_used_again_loses_nothing():
    release_functions(stand_in(), 260_000)
    launch("write", alloc())


@scenario(gap="released too long ago")
def a_handle_that_was_forgotten():
    attempt.FuncLoad(release_functions(stand_in(), 260_000))  # expect: error api-error
