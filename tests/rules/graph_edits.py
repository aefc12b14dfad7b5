"""Scenarios with graphs that are changed during or after their capture, updated, moved or conditional."""

from driver import (
    OUT,
    add_conditional,
    add_kernel,
    add_moved_child,
    alloc,
    capture_so_far,
    cu,
    end_capture,
    event,
    instantiate,
    kernel_node,
    launch,
    launch_with_events,
    nodes_of,
    order,
    stream,
    words,
)
from scenario import scenario


def splice(s, add, argument):
    """Adds a node by hand at the present point of the stream's capture."""
    graph, nodes = capture_so_far(s)
    cu.StreamUpdateCaptureDependencies(s, [add(OUT, graph, nodes, len(nodes), argument)], 1, 1)


def forked_capture():
    a, b = stream(), stream()
    cu.StreamBeginCapture(a, 2)
    order(a, b)
    return a, b


@scenario()
def a_record_node_added_during_a_capture():
    p, q, r, done = alloc(), alloc(), alloc(), event()
    a, b = forked_capture()
    launch("write", p, on=a)
    launch("write", q, on=b)
    order(b, a)
    splice(a, cu.GraphAddEventRecordNode, done)
    launch("write", r, on=a)
    cu.GraphLaunch(end_capture(a), a)
    cu.StreamWaitEvent(b, done, 0)
    launch("copy", p, q, on=b)
    launch("read", r, on=b)  # expect: error stream-race


@scenario()
def a_wait_node_added_during_a_capture():
    p, a, b, done = alloc(), stream(), stream(), event()
    cu.StreamBeginCapture(a, 0)
    splice(a, cu.GraphAddEventWaitNode, done)
    launch("read", p, on=a)
    executable = end_capture(a)
    launch("write", p, on=b)
    cu.EventRecord(done, b)
    cu.GraphLaunch(executable, a)


@scenario(leaks="all")
def a_free_node_added_during_a_capture():
    cu.StreamBeginCapture(s := stream(), 0)
    launch("write", p := cu.MemAllocAsync(OUT, 64, s), on=s)
    splice(s, cu.GraphAddMemFreeNode, p)
    cu.GraphLaunch(executable := end_capture(s), s)
    cu.GraphExecDestroy(executable)
    cu.StreamDestroy(s)


@scenario()
def replaced_dependencies_no_longer_order():
    p = alloc()
    cu.StreamBeginCapture(s := stream(), 0)
    launch("write", p, on=s)
    cu.StreamUpdateCaptureDependencies(s, None, 0, 1)
    launch("read", p, on=s)
    cu.GraphLaunch(end_capture(s), s)  # expect: error stream-race


@scenario(cases=["asked_during", "listed_after"])
def an_edge_added_after_a_capture(case):
    p, (a, b) = alloc(), forked_capture()
    nodes = []
    for name, s in (("read", a), ("write", b)):
        launch(name, p, on=s)
        nodes += capture_so_far(s)[1] if case == "asked_during" else []
    order(b, a)
    graph = cu.StreamEndCapture(a, OUT)
    unordered = instantiate(graph)
    read, write = nodes or nodes_of(graph)
    cu.GraphAddDependencies(graph, [write], [read], 1)
    cu.GraphLaunch(instantiate(graph), a)
    cu.GraphLaunch(unordered, a)  # expect: error stream-race


@scenario()
def one_of_several_captured_nodes_is_changed():
    s, p, q = stream(), alloc(), alloc()
    cu.StreamBeginCapture(s, 2)
    launch("write", p, on=s)
    cu.MemsetD8Async(p, 0, 0, s)  # makes no node
    launch("write", q, on=s)
    executable = instantiate(graph := cu.StreamEndCapture(s, OUT))
    cu.GraphExecKernelNodeSetParams(executable, nodes_of(graph)[0], kernel_node("write", alloc()))
    cu.MemFree(p)
    cu.GraphLaunch(executable, s)
    cu.MemFree(q)
    cu.GraphLaunch(executable, s)  # expect: error use-after-free


@scenario(gap="could not identify")
def a_node_that_cannot_be_identified():
    s, p = stream(), alloc()
    cu.StreamBeginCapture(s, 0)
    launch("write", p, on=s)
    launch("write", p, on=s)
    graph = cu.StreamEndCapture(s, OUT)
    for node in cu.GraphGetEdges(graph, OUT, OUT, None, [1]):
        cu.GraphKernelNodeSetParams(node, kernel_node("write", alloc()))
    cu.MemFree(p)
    cu.GraphLaunch(instantiate(graph), s)


@scenario(gap="edges are unknown")
def an_edge_that_cannot_be_identified():
    p, done, (a, b) = alloc(), event(), forked_capture()
    cu.EventRecordWithFlags(done, a, 1)
    launch("write", p, on=b)
    order(b, a)
    record, write = capture_so_far(a)[1]
    graph = cu.StreamEndCapture(a, OUT)
    cu.GraphAddDependencies(graph, [write], [record], 1)
    cu.GraphLaunch(instantiate(graph), a)
    cu.StreamWaitEvent(b, done, 0)
    launch("read", p, on=b)


@scenario()
def a_removed_node_takes_its_edges_along():
    graph, p = cu.GraphCreate(OUT, 0), alloc()
    middle = cu.GraphAddEmptyNode(OUT, graph, [add_kernel(graph, "write", p)], 1)
    add_kernel(graph, "read", p, after=[middle])
    cu.GraphLaunch(instantiate(graph), 0)
    cu.GraphDestroyNode(middle)
    cu.GraphLaunch(instantiate(graph), 0)  # expect: error stream-race


@scenario(cases=["by_hand", "captured"])
def an_edge_from_the_start_of_a_kernel(case):
    def build(consumed):
        if case == "captured":
            cu.StreamBeginCapture(a, 0)
            launch("write", p, on=a)
            launch_with_events("write", q, on=a, started=(started := event(2)))
            cu.StreamWaitEvent(b, started, 0)
            launch("read", consumed, on=b)
            order(b, a)
            return end_capture(a)
        graph = cu.GraphCreate(OUT, 0)
        producer = add_kernel(graph, "write", q, after=[add_kernel(graph, "write", p)])
        cu.GraphAddDependencies_v2(graph, [producer], [add_kernel(graph, "read", consumed)], words(2), 1)
        return instantiate(graph)

    p, q, a, b = alloc(), alloc(), stream(), stream()
    cu.GraphLaunch(build(p), a)
    cu.GraphLaunch(build(q), a)  # expect: error stream-race


@scenario(cases=["after_a_launch", "before_a_launch", "at_instantiation"])
def uploads_and_launches_run_one_after_another(case):
    p, a, b, graph = alloc(), stream(), stream(), cu.GraphCreate(OUT, 0)
    launch("write", p, on=a)
    executable = cu.GraphInstantiateWithParams(OUT, graph, bytearray(words(2 * (case == "at_instantiation"), a, 0, 0)))
    if case != "at_instantiation":
        (cu.GraphLaunch if case == "after_a_launch" else cu.GraphUpload)(executable, a)
    (cu.GraphUpload if case == "after_a_launch" else cu.GraphLaunch)(executable, b)
    launch("read", p, on=b)


@scenario()
def an_update_pairs_nodes_by_their_edges():
    def chain(creation_order):
        graph = cu.GraphCreate(OUT, 0)
        nodes = {address: add_kernel(graph, "write", address) for address in creation_order}
        cu.GraphAddDependencies(graph, [nodes[p]], [nodes[q]], 1)
        return graph, nodes

    p, q = alloc(), alloc()
    graph, nodes = chain([p, q])
    cu.GraphNodeSetEnabled(executable := instantiate(graph), nodes[p], 0)
    cu.GraphExecUpdate(executable, chain([q, p])[0], bytearray(24))
    cu.GraphExecKernelNodeSetParams(executable, nodes[q], kernel_node("write", alloc()))
    cu.MemFree(p)
    cu.MemFree(q)
    cu.GraphLaunch(executable, 0)
    cu.GraphNodeSetEnabled(executable, nodes[p], 1)
    cu.GraphLaunch(executable, 0)  # expect: error use-after-free


@scenario()
def a_moved_child_is_changed_in_place_and_a_cloned_one_is_not():
    moved_to, cloned_to, child, old = cu.GraphCreate(OUT, 0), cu.GraphCreate(OUT, 0), cu.GraphCreate(OUT, 0), alloc()
    node = add_kernel(child, "write", old)
    cu.GraphAddChildGraphNode(OUT, cloned_to, None, 0, child)
    add_moved_child(moved_to, child)
    earlier = instantiate(moved_to)
    cu.GraphKernelNodeSetParams(node, kernel_node("write", alloc()))
    cu.GraphExecKernelNodeSetParams(earlier, node, kernel_node("write", alloc()))
    cu.MemFree(old)
    cu.GraphLaunch(instantiate(moved_to), 0)
    cu.GraphLaunch(earlier, 0)
    cu.GraphLaunch(instantiate(cloned_to), 0)  # expect: error use-after-free


@scenario(says=["the automatic free before a graph's launch"])
def a_relaunch_frees_the_previous_allocation():
    a, b = stream(), stream()
    cu.StreamBeginCapture(a, 0)
    launch("write", p := cu.MemAllocAsync(OUT, 64, a), on=a)
    executable = instantiate(cu.StreamEndCapture(a, OUT), 1)
    for consumer in (a, a, b):
        cu.GraphLaunch(executable, a)
        order(a, consumer)
        launch("read", p, on=consumer)
    cu.GraphLaunch(executable, a)  # expect: error stream-race


@scenario(cases=["by_hand", "captured"], says=["which may not run"])
def a_conditional_body_gives_warnings(case):
    graph, s, p = cu.GraphCreate(OUT, 0), stream(), alloc()
    _, [body] = add_conditional(graph)
    if case == "captured":
        cu.StreamBeginCaptureToGraph(s, body, None, None, 0, 0)
        launch("write", p, on=s)
        cu.StreamEndCapture(s, OUT)
    else:
        add_kernel(add_conditional(body)[1][0], "write", p)
    cu.GraphLaunch(executable := instantiate(graph), s)
    launch("read", p, on=stream())  # expect: warning stream-race
    cu.MemFree(p)
    cu.GraphLaunch(executable, s)  # expect: warning use-after-free


@scenario()
def the_bodies_of_one_node_do_not_race_and_order_nothing_else():
    graph, p, q = cu.GraphCreate(OUT, 0), alloc(), alloc()
    first = add_kernel(graph, "write", p)
    node, bodies = add_conditional(graph, bodies=2, after=[first])
    for body in bodies:
        add_kernel(body, "write", p)
    add_kernel(graph, "copy", p, q, after=[node])
    cu.GraphLaunch(executable := instantiate(graph), 0)
    cu.GraphExecDestroy(executable)
    add_kernel(graph, "write", q, after=[first])
    cu.GraphLaunch(instantiate(graph), 0)  # expect: error stream-race
