"""Slow patterns and their near misses. Run as a script, it performs the scenario that its argument names."""

import ctypes
import sys
import tempfile
import time
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

NOT_READY = 600
KERNEL = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry step() { ret; }\n"
SOURCE = b"template <int N> __global__ void step(int* out) { *out = N; }"


def run_scenario(folder, name, *arguments, **options):
    from harness import run

    result = run(folder, sys.executable, __file__, name, *arguments, **options)
    assert result.status == 0, result.stderr
    return result


def found(folder, name, *arguments, **options):
    """The rule and count of each error and warning."""
    return sorted((f["rule"], f["count"]) for f in run_scenario(folder, name, *arguments, **options).findings)


class Device:
    def __enter__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.releases = []
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", 0))
        self.module = self.keep("cuModuleUnload", self.make("cuModuleLoadData", KERNEL.encode()))
        self.kernel = self.make("cuModuleGetFunction", self.module, b"step")
        self.stream = self.keep("cuStreamDestroy_v2", self.make("cuStreamCreate", 1))
        return self

    def __exit__(self, *_):
        self.wait()
        for function, handle in reversed(self.releases):
            self.call(function, handle)
        self.call("cuDevicePrimaryCtxRelease_v2", 0)

    def call(self, function, *arguments):
        result = getattr(self.driver, function)(*arguments)
        assert result == 0, f"{function} returned {result}"

    def make(self, function, *arguments):
        handle = c_void_p()
        self.call(function, byref(handle), *arguments)
        return handle

    def keep(self, release, handle):
        self.releases.append((release, handle))
        return handle

    def memory(self, size):
        return self.keep("cuMemFree_v2", self.make("cuMemAlloc_v2", c_size_t(size)))

    def pinned(self, size):
        return self.keep("cuMemFreeHost", self.make("cuMemAllocHost_v2", c_size_t(size)))

    def event(self):
        return self.keep("cuEventDestroy_v2", self.make("cuEventCreate", 0))

    def other_stream(self):
        return self.keep("cuStreamDestroy_v2", self.make("cuStreamCreate", 1))

    def launch(self, times=1, stream=None):
        for _ in range(times):
            self.call("cuLaunchKernel", self.kernel, 1, 1, 1, 1, 1, 1, 0, stream or self.stream, None, None)

    def keep_busy(self, microseconds):
        self.call("cuLaunchHostFunc", self.stream, ctypes.CDLL(None).usleep, c_uint64(microseconds))

    def wait(self):
        self.call("cuStreamSynchronize", self.stream)

    def is_busy(self):
        return self.driver.cuStreamQuery(self.stream) == NOT_READY


def wait_after_each_launch(gpu, steps=4000):
    for _ in range(steps):
        gpu.launch()
        gpu.wait()


def warm_up(gpu):
    wait_after_each_launch(gpu, 400)


def wait_in_a_short_loop(gpu):
    wait_after_each_launch(gpu, 1200)


def read_each_element(gpu):
    data, value = gpu.memory(4), ctypes.c_float()
    for _ in range(4000):
        gpu.launch(2)
        gpu.call("cuMemcpyDtoHAsync_v2", byref(value), data, c_size_t(4), gpu.stream)
        gpu.wait()


def wait_after_each_step(gpu):
    for _ in range(600):
        gpu.launch(9)
        gpu.wait()


def wait_twice_in_each_step(gpu):
    for _ in range(600):
        gpu.launch(9)
        gpu.wait()
        gpu.launch(2)
        gpu.wait()


def wait_after_long_work(gpu):
    for _ in range(600):
        gpu.launch()
        gpu.keep_busy(600)
        gpu.wait()


def wait_after_each_graph(gpu):
    gpu.call("cuStreamBeginCapture_v2", gpu.stream, 0)
    gpu.launch()
    graph = gpu.keep("cuGraphDestroy", c_void_p())
    gpu.call("cuStreamEndCapture", gpu.stream, byref(graph))
    executable = gpu.keep("cuGraphExecDestroy", gpu.make("cuGraphInstantiateWithFlags", graph, c_uint64(0)))
    for _ in range(2000):
        gpu.call("cuGraphLaunch", executable, gpu.stream)
        gpu.wait()


def wait_for_an_event(gpu, lag=0):
    events = [gpu.event() for _ in range(lag + 1)]
    for step in range(4000):
        gpu.launch()
        gpu.call("cuEventRecord", events[step % len(events)], gpu.stream)
        gpu.call("cuEventSynchronize", events[(step - lag) % len(events)])


def stay_two_steps_ahead(gpu):
    wait_for_an_event(gpu, lag=2)


def take_turns_on_two_streams(gpu):
    streams = [gpu.stream, gpu.other_stream()]
    for step in range(4000):
        gpu.call("cuStreamSynchronize", streams[step % 2])
        gpu.launch(stream=streams[step % 2])
    gpu.call("cuCtxSynchronize")


def wait_for_both_streams(gpu):
    other = gpu.other_stream()
    for _ in range(4000):
        gpu.launch(stream=other)
        gpu.launch()
        gpu.call("cuStreamSynchronize", other)
        gpu.wait()


def fetch_each_frame(gpu, size=256 << 10):
    frame, host = gpu.memory(size), gpu.pinned(size)
    for _ in range(4000):
        gpu.launch()
        gpu.call("cuMemcpyDtoHAsync_v2", host, frame, c_size_t(size), gpu.stream)
        gpu.wait()


def autotune(gpu):
    start, end, elapsed = gpu.event(), gpu.event(), ctypes.c_float()
    for _ in range(2000):
        gpu.call("cuEventRecord", start, gpu.stream)
        gpu.launch(2)
        gpu.call("cuEventRecord", end, gpu.stream)
        gpu.call("cuEventSynchronize", end)
        gpu.call("cuEventElapsedTime", byref(elapsed), start, end)


def spin(gpu):
    for _ in range(200):
        gpu.keep_busy(1500)
        while gpu.is_busy():
            pass


def poll_with_sleeps(gpu):
    gpu.keep_busy(500_000)
    while gpu.is_busy():
        time.sleep(0.00002)


def poll_between_launches(gpu):
    for _ in range(4000):
        gpu.launch()
        gpu.is_busy()


def pending_events(gpu, count):
    events = [gpu.event() for _ in range(count)]
    gpu.keep_busy(500_000)
    for event in events:
        gpu.call("cuEventRecord", event, gpu.stream)
    return events


def unfinished(gpu, events):
    return sum(gpu.driver.cuEventQuery(event) == NOT_READY for event in events)


def scan_events_with_sleeps(gpu):
    events = pending_events(gpu, 64)
    while unfinished(gpu, events):
        time.sleep(0.0005)


def scan_events_between_launches(gpu):
    events = pending_events(gpu, 16)
    while unfinished(gpu, events):
        gpu.launch()


def spin_briefly_then_block(gpu):
    for _ in range(200):
        gpu.keep_busy(5000)
        if all(gpu.is_busy() for _ in range(100)):
            gpu.wait()


def spin_over_events(gpu):
    events = pending_events(gpu, 16)
    while unfinished(gpu, events):
        pass


def allocate_in_each_step(gpu, steps=1000, allocate="cuMemAlloc_v2", free="cuMemFree_v2"):
    for _ in range(steps):
        block = gpu.make(allocate, c_size_t(1 << 20))
        gpu.launch(2)
        gpu.call(free, block)


def pin_in_each_step(gpu):
    allocate_in_each_step(gpu, allocate="cuMemAllocHost_v2", free="cuMemFreeHost")


def allocate_for_some_long_steps(gpu):
    for step in range(1000):
        block = gpu.make("cuMemAlloc_v2", c_size_t(1 << 20))
        gpu.keep_busy(3000 if step % 50 == 0 else 50)
        gpu.call("cuMemFree_v2", block)


def allocate_in_a_few_steps(gpu):
    allocate_in_each_step(gpu, 100)


def allocate_briefly_in_a_long_run(gpu):
    allocate_in_each_step(gpu, 400)
    gpu.keep_busy(2_000_000)


def allocate_all_then_free_all(gpu):
    for block in [gpu.make("cuMemAlloc_v2", c_size_t(1 << 20)) for _ in range(1000)]:
        gpu.launch(2)
        gpu.call("cuMemFree_v2", block)


def allocate_from_a_pool(gpu):
    for _ in range(2000):
        block = gpu.make("cuMemAllocAsync", c_size_t(1 << 20), gpu.stream)
        gpu.launch(2)
        gpu.call("cuMemFreeAsync", block, gpu.stream)


def compile_program(option=b"-DX", expression=b"step<0>"):
    nvrtc, program = ctypes.CDLL(sys.argv[2]), c_void_p()
    assert nvrtc.nvrtcCreateProgram(byref(program), SOURCE, b"step.cu", 0, None, None) == 0
    assert nvrtc.nvrtcAddNameExpression(program, expression) == 0
    assert nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(option)) == 0
    nvrtc.nvrtcDestroyProgram(byref(program))


def compile_the_same(_):
    for _ in range(12):
        compile_program()


def compile_in_cudnn(_):
    for _ in range(12):
        assert ctypes.CDLL(sys.argv[2]).cudnnBackendFinalize(None) == 0


def compile_with_other_options(_):
    for number in range(12):
        compile_program(option=b"-DX=%d" % number)


def compile_other_instances(_):
    for number in range(12):
        compile_program(expression=b"step<%d>" % number)


def image(number):
    return (KERNEL + "".join(f".visible .entry step_{number}_{i}() {{ ret; }}\n" for i in range(2000))).encode()


def load(gpu, number):
    gpu.call("cuModuleUnload", gpu.make("cuModuleLoadData", image(number)))


def load_others_from_one_file(gpu):
    with tempfile.NamedTemporaryFile() as file:
        for number in range(30):
            Path(file.name).write_bytes(image(number))
            gpu.call("cuModuleUnload", gpu.make("cuModuleLoad", file.name.encode()))


def load_the_same(gpu):
    for _ in range(100):
        load(gpu, 0)


def load_others(gpu):
    for number in range(30):
        load(gpu, number)


def upload(gpu, size=16 << 20, batches=40, host=None, then_wait=False):
    data, host = gpu.memory(size), host or ctypes.create_string_buffer(size)
    for _ in range(batches):
        gpu.call("cuMemcpyAsync", data, host, c_size_t(size), gpu.stream)
        if then_wait:
            gpu.wait()
        gpu.launch()


def download(gpu, size=16 << 20):
    data, host = gpu.memory(size), ctypes.create_string_buffer(size)
    for _ in range(40):
        gpu.call("cuMemcpyDtoHAsync_v2", host, data, c_size_t(size), gpu.stream)
        gpu.launch()


def download_behind_long_work(gpu, size=256 << 10):
    data, host = gpu.memory(size), ctypes.create_string_buffer(size)
    for _ in range(40):
        gpu.keep_busy(10_000)
        gpu.call("cuMemcpyDtoHAsync_v2", host, data, c_size_t(size), gpu.stream)
        gpu.launch()


def download_and_poll(gpu, size=16 << 20):
    data, host = gpu.memory(size), ctypes.create_string_buffer(size)
    for _ in range(40):
        gpu.launch()
        gpu.call("cuMemcpyDtoHAsync_v2", host, data, c_size_t(size), gpu.stream)
        while gpu.is_busy():
            time.sleep(0.001)


def upload_weights_once(gpu, size=16 << 20):
    data, host = gpu.memory(size), ctypes.create_string_buffer(size)
    for _ in range(40):
        gpu.call("cuMemcpyAsync", data, host, c_size_t(size), gpu.stream)
    gpu.launch(20)


def copy_from_a_global(gpu, size=16 << 20):
    source = KERNEL + f".visible .global .b8 table[{size}];"
    module, table = gpu.keep("cuModuleUnload", gpu.make("cuModuleLoadData", source.encode())), c_void_p()
    gpu.call("cuModuleGetGlobal_v2", byref(table), None, module, b"table")
    upload(gpu, host=table)


def upload_pinned(gpu):
    upload(gpu, host=gpu.pinned(16 << 20))


def upload_and_wait(gpu):
    upload(gpu, then_wait=True)


def upload_small(gpu):
    upload(gpu, size=64 << 10, batches=5000)


def upload_a_few(gpu):
    upload(gpu, batches=15)


if __name__ == "__main__":
    with Device() as device:
        globals()[sys.argv[1]](device)
