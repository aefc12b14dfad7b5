"""stream-race agrees with a brute-force search for paths, on random programs with several streams."""

import random
from dataclasses import dataclass, field

import pytest
from generated import Program, seeds
from harness import outline

LEGACY, PER_THREAD = "LEGACY", "PER_THREAD"
SET_UP = """\
far_context, far = use_device(1), alloc()
near_context = use_device(0); base = alloc(MIB); spare = iter(range(base, base + MIB, 64))
managed = cu.MemAllocManaged(OUT, 64, 1); synced = alloc(); sync_memory_operations(synced)
green = green_context(); converted = cu.CtxFromGreenCtx(OUT, green)
empty = instantiate(cu.GraphCreate(OUT, 0))"""


@dataclass(eq=False)
class Node:
    line: int
    before: list
    buffer: str = ""
    use: str = ""
    touched: set = field(default_factory=set)

    def ancestors(self):
        found, waiting = set(), list(self.before)
        while waiting:
            if (node := waiting.pop()) not in found:
                found.add(node)
                waiting += node.before
        return found

    def conflicts_with(self, other):
        is_harmless = self.use == other.use and self.use in ("read", "add")
        return self.buffer == other.buffer and self.touched & other.touched and not is_harmless


class Episode:
    """Writes a stretch of program with its own buffers, and the graph of what precedes what."""

    def __init__(self, program, chance):
        self.program, self.random = program, chance
        self.nodes = []
        self.waited = []  # what the host has waited for
        self.work = {LEGACY: [], PER_THREAD: []}  # of each stream, destroyed ones too
        self.streams, self.blocking = [LEGACY, PER_THREAD], [PER_THREAD]
        self.green, self.green_awaits = [], []  # the green context's streams, and what all their later work follows
        self.graph_uses = []  # the latest launch or upload of the graph named `empty`
        self.events = {program.define("event()"): [] for _ in range(3)}
        self.buffers = [program.define("alloc(64)") for _ in range(chance.randint(1, 6))]
        for _ in range(3):
            self.new_stream()
        moves = [self.access] * 8 + [self.record, self.wait] * chance.randint(1, 12)
        moves += [self.host_wait, self.new_stream, self.destroy_stream, self.graph]
        moves += [self.early_event, self.prefetch, self.use_empty_graph, self.implicit_wait, self.green_call]
        for _ in range(80):
            chance.choice(moves)()
        program.add("cu.CtxSynchronize()")

    def submit(self, stream, line, after=(), **access):
        implied = self.blocking if stream == LEGACY else [LEGACY] if stream in self.blocking else []
        earlier = [node for each in (stream, *implied) for node in self.work[each][-1:]]
        earlier += self.green_awaits if stream in self.green else []
        self.work[stream].append(node := Node(line, [*earlier, *after, *self.waited], **access))
        self.nodes.append(node)
        return node

    def new_stream(self):
        kind = self.random.choice(["blocking", "blocking", "plain", "plain", "green"])
        made = "cu.GreenCtxStreamCreate(OUT, green, 1, 0)" if kind == "green" else f"stream({kind == 'blocking'})"
        self.streams.append(name := self.program.define(made))
        self.work[name] = []
        self.blocking += [name] * (kind == "blocking")
        self.green += [name] * (kind == "green")

    def destroy_stream(self):
        if len(self.streams) > 3:
            self.program.add(f"cu.StreamDestroy({self.streams.pop(self.random.randrange(2, len(self.streams)))})")

    def any_access(self, stream):
        """Returns a statement, and what it touches."""
        buffer, start = self.random.choice(self.buffers), self.random.randrange(0, 16, 4)
        use = self.random.choice(["read", "read", "read", "write", "add", "memset", "copy"])
        if use == "memset":
            width, rows = self.random.randint(1, 8), self.random.randint(1, 3)
            statement = f"cu.MemsetD2D8Async({buffer} + {start}, 16, 0, {width}, {rows}, {stream})"
            touched = {start + 16 * row + x for row in range(rows) for x in range(width)}
        elif use == "copy":
            start, size, use = start + self.random.choice([0, 16, 32]), self.random.choice([4, 8, 16]), "read"
            statement = f"cu.MemcpyDtoDAsync(next(spare), {buffer} + {start}, {size}, {stream})"
            touched = set(range(start, start + size))
        else:
            statement, touched = f"launch('{use}', {buffer} + {start}, on={stream})", set(range(start, start + 4))
        return statement, {"buffer": buffer, "use": use, "touched": touched}

    def access(self):
        statement, access = self.any_access(stream := self.random.choice(self.streams))
        self.submit(stream, self.program.add(statement), **access)

    def record(self):
        event, stream = self.random.choice(list(self.events)), self.random.choice(self.streams)
        self.events[event] = [self.submit(stream, self.program.add(f"cu.EventRecord({event}, {stream})"))]

    def wait(self):
        event, stream = self.random.choice(list(self.events)), self.random.choice(self.streams)
        self.submit(stream, self.program.add(f"cu.StreamWaitEvent({stream}, {event}, 0)"), self.events[event])

    def host_wait(self):
        event, stream = self.random.choice(list(self.events)), self.random.choice(self.streams)
        of_event = [f"cu.EventSynchronize({event})", f"while attempt.EventQuery({event}): pass"]
        of_stream = [f"cu.StreamSynchronize({stream})", f"cu.MemcpyDtoHAsync(pageable(), next(spare), 4, {stream})"]
        of_all = ["cu.CtxSynchronize()", "cu.MemFree(alloc())"]
        statement = self.random.choice([*of_event, *of_stream] * 3 + of_all)
        line = self.program.add(statement)
        if statement in of_stream:
            self.waited.append(self.submit(stream, line))
        else:
            self.waited += self.events[event] if statement in of_event else self.nodes

    def early_event(self):
        """A kernel records one event as it starts, and another that stands for its end."""
        (started, ended), stream = self.random.sample(list(self.events), 2), self.random.choice(self.streams)
        buffer = self.random.choice(self.buffers)
        statement = f"launch_with_events('write', {buffer}, on={stream}, started={started}, programmatic={ended})"
        node = self.submit(stream, self.program.add(statement), buffer=buffer, use="write", touched=set(range(4)))
        self.events[started], self.events[ended] = node.before, [node]

    def prefetch(self):
        stream = self.random.choice(self.streams)
        self.submit(stream, self.program.add(f"cu.MemPrefetchAsync(managed, 64, 0, {stream})"))

    def use_empty_graph(self):
        stream, call = self.random.choice(self.streams), self.random.choice(["GraphLaunch", "GraphUpload"])
        self.graph_uses = [self.submit(stream, self.program.add(f"cu.{call}(empty, {stream})"), self.graph_uses)]

    def implicit_wait(self):
        kind = self.random.choice(["upload", "memset", "synced", "batch", "during_call", "between_devices"])
        stream = self.random.choice(self.streams[1:]) if kind in ("batch", "during_call") else LEGACY
        statements = {
            "upload": "cu.MemcpyHtoD(next(spare), pageable(), 4)",
            "memset": "cu.MemsetD8(next(spare), 0, 4)",
            "synced": "cu.MemsetD8(synced, 0, 4)",
            "batch": f"copy_many([(next(spare), next(spare), 4)], {stream})",
            "during_call": f"copy_many([(next(spare), next(spare), 4)], {stream}, during_call=True)",
            "between_devices": "cu.MemcpyDtoD(far, next(spare), 4)",
        }
        node = self.submit(stream, self.program.add(statements[kind]))
        self.waited += {"memset": [], "batch": [], "between_devices": self.nodes}.get(kind, [node])

    def green_call(self):
        event, kind = self.random.choice(list(self.events)), self.random.choice(["record", "wait", "synchronize"])
        work = [node for stream in self.green for node in self.work[stream][-1:]] + self.green_awaits
        if kind == "record":
            self.program.add(f"cu.GreenCtxRecordEvent(green, {event})")
            self.events[event] = work
        elif kind == "wait":
            self.program.add(f"cu.GreenCtxWaitEvent(green, {event})")
            self.green_awaits += self.events[event]
        else:
            self.program.add("cu.CtxSynchronize_v2(converted)")
            self.waited += work

    def graph(self):
        """Captures work on two branches, with edges between them that are made in three ways, and launches it."""
        branches = [self.program.define("stream()") for _ in range(2)]
        self.program.add(f"cu.StreamBeginCapture({branches[0]}, 0); order({branches[0]}, {branches[1]})")
        root = Node(0, [])
        tips, inside, handles = dict.fromkeys(branches, root), [], {}
        for _ in range(self.random.randint(1, 5)):
            here, there = self.random.sample(branches, 2)
            before = [tips[here]]
            if self.random.random() < 0.5:
                by_hand = f"n = capture_so_far({there})[1]; cu.StreamUpdateCaptureDependencies({here}, n, len(n), 0)"
                self.program.add(self.random.choice([f"order({there}, {here})", by_hand]))
                before.append(tips[there])
            statement, access = self.any_access(here)
            self.program.add(statement)
            tips[here] = Node(0, before, **access)
            inside.append(tips[here])
            handles[tips[here]] = self.program.define(f"capture_so_far({here})")
        first, last = inside[0], inside[-1]
        if first is not last and first not in last.before and self.random.random() < 0.5:
            self.program.add(f"cu.GraphAddDependencies(*{handles[first]}, {handles[last]}[1], 1)")
            last.before.append(first)
        self.program.add(f"order({branches[1]}, {branches[0]})")
        stream = self.random.choice(self.streams)
        line = self.program.add(f"cu.GraphLaunch(end_capture({branches[0]}), {stream})")
        root.before.append(self.submit(stream, line))
        for node in inside:
            node.line = line
        self.nodes += inside
        self.submit(stream, line, inside)

    def races(self):
        """The lines with an access that races with an earlier one, by buffer."""
        lines = {}
        for index, node in enumerate(self.nodes):
            rivals = {other for other in self.nodes[:index] if node.conflicts_with(other)}
            if rivals and rivals - node.ancestors():
                lines.setdefault(node.buffer, []).append(node.line)
        return list(lines.values())


@pytest.mark.parametrize("seed", seeds(4))
def test_agrees_with_the_oracle(seed, tmp_path):
    program, chance = Program(), random.Random(seed)
    for statement in SET_UP.splitlines():
        program.add(statement)
    races = [lines for _ in range(20) for lines in Episode(program, chance).races()]
    result = program.run(tmp_path, devices=2, options=["--leaks", "none", "--disable", "uninitialized-read"])
    found = [finding for finding in outline(result.findings) if finding[3] != "growth"]
    assert {(severity, rule) for _, _, severity, rule, _ in found} == {("error", "stream-race")}
    reported = {line for _, line, *_ in found}
    assert reported - {line for lines in races for line in lines} == set()
    # Later races on a buffer may come from the same missing wait, and are then not reported again.
    assert {lines[0] for lines in races} - reported == set()
