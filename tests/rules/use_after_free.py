"""Scenarios for use-after-free."""

import struct

from driver import (
    KIB,
    MIB,
    OUT,
    PAGE,
    PTX,
    add_allocation,
    add_kernel,
    address_of,
    alloc,
    array,
    as_library,
    attempt,
    copy_2d,
    copy_3d,
    cu,
    end_capture,
    instantiate,
    kernel,
    kernel_node,
    launch,
    mapped,
    memset_node,
    pageable,
    parameters,
    pinned,
    registered,
    stream,
    words,
)
from scenario import scenario


def freed(size=4 * KIB):
    address = alloc(size)
    cu.MemFree(address)
    return address


def extra(p):
    return [1, address_of(words(p)), 2, address_of(words(8)), 0]


SHAPE = (1, 1, 1, 32, 1, 1, 0, 0)
CONFIG = struct.pack("7I4x3Q", *SHAPE, 0, 0)
USES = {
    "launch": lambda p, q: launch("read", p + 64),  # expect: error use-after-free
    "ex": lambda p, q: cu.LaunchKernelEx(CONFIG, kernel("read"), parameters([p]), None),  # expect: error use-after-free
    "cooperative": lambda p, q: cu.LaunchCooperativeKernel(
        kernel("read"), *SHAPE, parameters([p])
    ),  # expect: error use-after-free
    "extra": lambda p, q: cu.LaunchKernel(kernel("read"), *SHAPE, None, extra(p)),  # expect: error use-after-free
    "HtoD": lambda p, q: attempt.MemcpyHtoD(p, pageable(), 4),  # expect: error use-after-free
    "DtoH": lambda p, q: attempt.MemcpyDtoHAsync(pageable(), p, 4, 0),  # expect: error use-after-free
    "2D": lambda p, q: attempt.Memcpy2DAsync(copy_2d(q, p, 16, 4, 16), 0),  # expect: error use-after-free
    "3D": lambda p, q: attempt.Memcpy3D(copy_3d(p, q, 16)),  # expect: error use-after-free
    "to_array": lambda p, q: attempt.MemcpyDtoA(array(), 0, p, 4),  # expect: error use-after-free
    "memset": lambda p, q: attempt.MemsetD2D8(p, 16, 0, 16, 4),  # expect: error use-after-free
    "prefetch": lambda p, q: attempt.MemPrefetchAsync(p, 4, 0, 0),  # expect: error use-after-free
    "value_write": lambda p, q: attempt.StreamWriteValue32(0, p, 1, 0),  # expect: error use-after-free
}


@scenario(cases=USES)
def each_form_of_use(case):
    live = alloc()
    USES[case](freed(), live)


BLOCKS = {
    "pitched": lambda: (cu.MemAllocPitch(OUT, OUT, 100, 4, 4)[0], cu.MemFree),
    "managed": lambda: (cu.MemAllocManaged(OUT, 64, 1), cu.MemFree),
    "pinned": lambda: (pinned(), cu.MemFreeHost),
    "registered": lambda: (registered(), cu.MemHostUnregister),
    "pool": lambda: (cu.MemAllocAsync(OUT, 64, 0), lambda p: cu.MemFreeAsync(p, 0)),
    "mapping": lambda: (mapped(), lambda p: (cu.CtxSynchronize(), cu.MemUnmap(p, PAGE))),
}


@scenario(cases=BLOCKS)
def each_kind_of_block(case):
    address, free = BLOCKS[case]()
    launch("write", address)
    free(address)
    launch("write", address)  # expect: error use-after-free


@scenario()
def global_of_an_unloaded_module():
    module = cu.ModuleLoadData(OUT, PTX)
    address = cu.ModuleGetGlobal(OUT, OUT, module, b"saved")[0]
    cu.ModuleUnload(module)
    launch("write", address)  # expect: error use-after-free


@scenario()
def reused_or_ordinary_again():
    old, data = freed(), alloc()
    assert old == data
    launch("write", data)
    host = registered()
    cu.MemHostUnregister(host)
    cu.MemcpyHtoD(data, host, 64)


@scenario(notes=[])
def evidence_that_gives_nothing():
    live, dead = alloc(512), alloc(512)
    assert dead == live + 512
    cu.MemFree(dead)
    launch("ignore", dead + 8)
    launch("write_member", words(live, dead + 8))
    launch("opaque", dead)  # also the end of `live`
    launch("read_last", dead)
    launch("write_at", dead + 8, (live - dead - 8) % 2**64)


@scenario(notes=[])
def evidence_in_the_users_kernel():
    live, dead = alloc(), freed() + 8
    launch("write_member", words(dead, live))  # expect: error use-after-free
    launch("opaque", dead)  # expect: error use-after-free
    launch("_Z6opaquePf", dead)  # expect: error use-after-free
    launch("_Z6opaquem", dead)  # expect: warning use-after-free
    launch("opaque_member", words(dead, live))  # expect: warning use-after-free
    for blocks in (1, 2):
        launch("write_slot", words(live, dead), grid=blocks)  # expect: error use-after-free
    launch("write_slot", words(live, dead))


@scenario(notes=["use-after-free"] * 2)
def evidence_in_a_frameworks_kernel():
    live, dead = alloc(), freed() + 8
    framework = as_library("/site-packages/torch/ops.py", "launch(*arguments)")
    framework("write_member", words(dead, live))  # expect: error use-after-free
    framework("opaque", dead)
    framework("opaque_member", words(dead, live))
    framework("write_slot", words(live, dead))


@scenario(notes=["use-after-free"])
def evidence_in_an_nvidia_kernel():
    as_library("/lib/libcublas.so.13", "launch(*arguments)")("write", freed())


@scenario()
def a_fault_makes_any_evidence_an_error():
    as_library("/lib/libcublas.so.13", "launch(*arguments)")("write", freed(64 * MIB))  # expect: error use-after-free
    assert attempt.CtxSynchronize() == 700


@scenario(says=["a graph keeps addresses"])
def captured_graph():
    s, data = stream(), alloc()
    cu.StreamBeginCapture(s, 0)
    launch("write", data, on=s)
    graph = end_capture(s)
    cu.GraphLaunch(graph, s)
    cu.MemFree(data)
    for _ in range(3):
        cu.GraphLaunch(graph, s)  # expect: error use-after-free x3


def with_child(graph, p, q):
    child = cu.GraphCreate(OUT, 0)
    add_kernel(child, "write", p)
    cu.GraphAddChildGraphNode(OUT, graph, None, 0, child)
    cu.GraphDestroy(child)


NODES = {
    "kernel": lambda graph, p, q: add_kernel(graph, "write", p),
    "copy": lambda graph, p, q: cu.GraphAddMemcpyNode(OUT, graph, 0, 0, copy_3d(q, p, 16), cu.CtxGetCurrent(OUT)),
    "memset": lambda graph, p, q: cu.GraphAddMemsetNode(OUT, graph, 0, 0, memset_node(p, 16), cu.CtxGetCurrent(OUT)),
    "any": lambda graph, p, q: cu.GraphAddNode(
        OUT, graph, 0, 0, (bytes(16) + kernel_node("write", p)).ljust(256, b"\0")
    ),
    "child": with_child,
}


@scenario(cases=NODES)
def graph_built_by_hand(case):
    graph, p, q = cu.GraphCreate(OUT, 0), alloc(), alloc()
    NODES[case](graph, p, q)
    executable = instantiate(cu.GraphClone(OUT, graph))
    cu.GraphDestroy(graph)
    cu.GraphLaunch(executable, 0)
    cu.MemFree(p)
    attempt.GraphLaunch(executable, 0)  # expect: error use-after-free


@scenario(cases=["node", "whole", "disabled", "captured_node", "captured_whole"])
def an_update_drops_the_old_address(case):
    s, old, new = stream(), alloc(), alloc()

    def build(address):
        if not case.startswith("captured"):
            graph = cu.GraphCreate(OUT, 0)
            return graph, add_kernel(graph, "write", address)
        cu.StreamBeginCapture(s, 0)
        launch("write", address, on=s)
        graph = cu.StreamEndCapture(s, OUT)
        return graph, cu.GraphGetNodes(graph, OUT, [1])

    graph, node = build(old)
    executable = instantiate(graph)
    if case.endswith("node"):
        cu.GraphExecKernelNodeSetParams(executable, node, kernel_node("write", new))
    elif case.endswith("whole"):
        cu.GraphExecUpdate(executable, build(new)[0], bytearray(24))
    else:
        cu.GraphNodeSetEnabled(executable, node, 0)
    cu.MemFree(old)
    cu.GraphLaunch(executable, s)
    cu.MemFree(new)
    if case == "disabled":
        cu.GraphNodeSetEnabled(executable, node, 1)
    cu.GraphLaunch(executable, s)  # expect: error use-after-free


@scenario()
def editing_the_source_leaves_the_executable_alone():
    graph, old, new = cu.GraphCreate(OUT, 0), alloc(), alloc()
    node = add_kernel(graph, "write", old)
    stale = instantiate(graph)
    cu.GraphKernelNodeSetParams(node, kernel_node("write", new))
    cu.MemFree(old)
    cu.GraphLaunch(instantiate(graph), 0)
    cu.GraphLaunch(stale, 0)  # expect: error use-after-free


@scenario()
def graph_memory_lives_between_its_nodes():
    graph = cu.GraphCreate(OUT, 0)
    node, address = add_allocation(graph)
    cu.GraphAddMemFreeNode(OUT, graph, [add_kernel(graph, "write", address, after=[node])], 1, address)
    executable = instantiate(graph)
    for _ in range(2):
        cu.GraphLaunch(executable, 0)
    launch("read", address)  # expect: error use-after-free
