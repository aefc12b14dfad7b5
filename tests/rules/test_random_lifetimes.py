"""Random correct programs give no finding, and with one planted mistake give exactly that one."""

import random
from collections import namedtuple

import pytest
from generated import Program, seeds
from harness import outline

Item = namedtuple("Item", "kind name device")
SIZE = 4096
# How to make each kind of object and how to release it. All work goes to blocking streams, between default-stream work.
KINDS = {
    "plain": ("alloc()", "MemFree({})"),
    "managed": (f"cu.MemAllocManaged(OUT, {SIZE}, 1)", "MemFree({})"),
    "pinned": ("pinned()", "MemFreeHost({})"),
    "pooled": (f"cu.MemAllocAsync(OUT, {SIZE}, 0)", "MemFreeAsync({}, 0)"),
    "managed_pool": (f"cu.MemAllocFromPoolAsync(OUT, {SIZE}, managed_pool, 0)", "MemFreeAsync({}, 0)"),
    "host_pool": (f"cu.MemAllocFromPoolAsync(OUT, {SIZE}, host_pool, 0)", "MemFreeAsync({}, 0)"),
    "stream": ("stream(blocking=True)", "StreamDestroy({})"),
    "event": ("event()", "EventDestroy({})"),
    "module": ("cu.ModuleLoadData(OUT, PTX)", "ModuleUnload({})"),
    "array": ("array()", "ArrayDestroy({})"),
    "graph": ("cu.GraphCreate(OUT, 0)", "GraphDestroy({})"),
}
MEMORY = ("plain", "managed", "pinned", "pooled", "managed_pool", "host_pool")
HANDLES = ("stream", "event", "module", "array", "graph")


class Author(Program):
    def __init__(self, seed):
        super().__init__()
        self.random = random.Random(seed)
        self.live = []
        self.device = 1
        self.add("contexts, modules = zip(*[(use_device(device), current_module[0]) for device in (0, 1)])")
        self.add("for context in contexts: cu.CtxSetCurrent(context), cu.MemFree(alloc())")
        self.add("managed_pool, host_pool = pool(managed=True), pool(on_host=True)")
        self.add("cu.MemPoolSetAccess(host_pool, access(0) + access(1), 2)")

    def create(self, kinds=tuple(KINDS)):
        kind = self.random.choice(kinds)
        self.live.append(Item(kind, self.define(KINDS[kind][0]), self.device))
        if kind in ("plain", "pooled"):
            self.add(f"cu.MemsetD8Async({self.live[-1].name}, 0, {SIZE}, 0); cu.StreamSynchronize(0)")
        return self.live[-1]

    def pick(self, *kinds):
        fitting = [item for item in self.live if item.kind in kinds and item.device == self.device]
        return self.random.choice(fitting) if fitting else self.create(kinds)

    def release(self, item=None):
        item = item or self.pick(*KINDS)
        self.live.remove(item)
        self.add("cu." + KINDS[item.kind][1].format(item.name))
        return item

    def switch_device(self):
        self.device = 1 - self.device
        self.add(f"cu.CtxSetCurrent(contexts[{self.device}]); current_module[0] = modules[{self.device}]")

    def work(self):
        p, q, s = self.pick(*MEMORY).name, self.pick(*MEMORY).name, self.pick("stream").name
        start = self.random.randrange(0, SIZE, 4)
        choices = [
            f"launch(kernel('copy', {self.pick('module').name}), {p} + {start}, {q}, on={s})",
            f"cu.MemcpyAsync({p} + {start}, {q}, {SIZE - start}, {s})",
            f"cu.MemcpyAsync(pageable(), {q}, {SIZE}, {s})",
            f"cu.MemsetD8Async({p} + {start}, 0, {SIZE - start}, {s})",
            f"cu.MemcpyHtoAAsync({self.pick('array').name}, 0, pageable(), 64, {s})",
            f"cu.StreamBeginCapture({s}, 0); launch('copy', {p}, {q}, on={s}); x = end_capture({s}); "
            f"cu.GraphLaunch(x, {s}); cu.GraphExecDestroy(x)",
            f"g = cu.GraphCreate(OUT, 0); add_kernel(add_conditional(g)[1][0], 'copy', {p}, {q}); x = instantiate(g); "
            f"cu.GraphDestroy(g); cu.GraphUpload(x, {s}); cu.GraphLaunch(x, {s}); cu.GraphExecDestroy(x)",
            f"g, c = cu.GraphCreate(OUT, 0), cu.GraphCreate(OUT, 0); add_moved_child(g, c); "
            f"add_kernel(c, 'read', {p}); "
            f"x = instantiate(g); cu.GraphDestroy(g); cu.GraphLaunch(x, {s}); cu.GraphExecDestroy(x)",
            f"cu.MemcpyHtoD({p}, pageable(), {SIZE}); launch('read', {p}, on={s})",
        ]
        self.add(self.random.choice(choices))
        self.add(f"cu.EventRecord({self.pick('event').name}, 0)")

    def copy_between_devices(self):
        source = self.pick("plain").name
        self.add(f"launch('write', {source})")
        self.switch_device()
        target = self.pick("plain").name
        self.add(f"cu.Memcpy({target}, {source}, {SIZE}); launch('write', {target})")

    def probe(self):
        done = self.pick("event").name
        probes = ["attempt.PointerGetAttribute(OUT, 1, pageable())", f"attempt.EventQuery({done})"]
        self.add(self.random.choice([*probes, "cu.CtxSynchronize()"]))

    def dead_argument(self):
        self.add(f"launch('ignore', {self.release(self.pick(*MEMORY)).name})")

    def steps(self, count):
        moves = [self.create, self.release, self.release, self.work, self.work, self.work, self.probe]
        for _ in range(count):
            self.random.choice([*moves, self.switch_device, self.dead_argument, self.copy_between_devices])()

    def finish(self):
        for _ in range(2):
            for item in [item for item in self.live if item.device == self.device]:
                self.release(item)
            self.add(f"cu.ModuleUnload(modules[{self.device}])")
            self.switch_device()
        self.add("cu.MemPoolDestroy(managed_pool), cu.MemPoolDestroy(host_pool)")

    def plant(self, rule):
        """Returns the line of the mistake."""
        if rule == "leak":
            line = len(self.lines) + 1
            self.live.remove(self.create())
            return line
        if rule in ("double-free", "double-destroy"):
            item = self.release(self.pick(*(MEMORY if rule == "double-free" else HANDLES)))
            return self.add("attempt." + KINDS[item.kind][1].format(item.name))
        if rule == "use-after-destroy":
            return self.add(f"attempt.EventRecord({self.release(self.pick('event')).name}, 0)")
        if rule == "use-after-free":
            return self.add(f"launch('read', {self.release(self.pick('plain', 'pooled')).name} + 8)")
        p = self.pick("plain").name
        if rule == "wrong-device":
            self.switch_device()
            return self.add(f"launch('write_member', words({p} + 8, 0))")
        return self.add(MISTAKES[rule].format(p=p))


MISTAKES = {
    "invalid-free": "attempt.MemFree({p} + 256)",
    "mismatched-free": "attempt.MemFreeHost({p})",
    "out-of-bounds": f"attempt.MemsetD8({{p}} + 1, 0, {SIZE})",
    "host-pointer": "launch('write_member', words(pageable(), 0))",
    "no-context": "in_thread(lambda: attempt.MemAlloc(OUT, 64))",
    "api-error": "attempt.MemAlloc(OUT, 0)",
    "wrong-context": "c = cu.CtxCreate(OUT, 0, cu.CtxGetDevice(OUT)); launch('ignore', 0, api=attempt); "
    "cu.CtxDestroy(c)",
    "use-after-teardown": "c = cu.CtxCreate(OUT, 0, 0); x = alloc(); cu.CtxDestroy(c); attempt.MemFree(x)",
    "capture-violation": "x = stream(); cu.StreamBeginCapture(x, 0); attempt.MemAlloc(OUT, 64); "
    "attempt.StreamEndCapture(x, OUT); cu.StreamDestroy(x)",
    "stream-race": "x = stream(); cu.CtxSynchronize(); launch('write', {p}); launch('read', {p}, on=x); "
    "cu.StreamSynchronize(x); cu.StreamDestroy(x)",
}
RULES = [*MISTAKES, "leak", "double-free", "double-destroy", "use-after-destroy", "use-after-free", "wrong-device"]


@pytest.mark.parametrize("seed", seeds(4))
def test_correct(seed, tmp_path):
    author = Author(seed)
    author.steps(400)
    author.finish()
    result = author.run(tmp_path, devices=2)
    assert outline(result.findings) == [], result.stderr


@pytest.mark.parametrize("seed", seeds(len(RULES)))
def test_one_mistake(seed, tmp_path):
    rule, author = RULES[seed % len(RULES)], Author(seed)
    author.steps(author.random.randrange(100))
    line = author.plant(rule)
    author.steps(author.random.randrange(100))
    author.finish()
    result = author.run(tmp_path, devices=2, may_crash=rule.endswith("destroy"))
    assert outline(result.findings) == [("program.py", line, "error", rule, 1)], result.stderr
