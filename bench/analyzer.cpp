// The analyzer's stages on one trace: analyzer TRACE [benchmark options]
#include <benchmark/benchmark.h>

#include <iostream>

#include "analyzer/findings/check.h"
#include "trace/reader/call_reader.h"

namespace {

using namespace cuvet;

trace::Trace recorded;

void read_calls(benchmark::State& state) {
  while (state.KeepRunning()) {
    for (const trace::TraceSource& source : recorded.processes) {
      trace::ProcessTrace process(source);
      trace::CallReader reader(process, trace::Getters::kSkip);
      while (reader.next() != nullptr) {
      }
      state.SetItemsProcessed(state.items_processed() + static_cast<int64_t>(reader.calls_read()));
    }
  }
}

void check(benchmark::State& state, const findings::CheckSettings& settings) {
  while (state.KeepRunning()) {
    symbols::ProgramFiles files(recorded);
    const auto calls = static_cast<int64_t>(findings::check(recorded, files, settings).summary.calls);
    state.SetItemsProcessed(state.items_processed() + calls);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc != 2) return std::cerr << "usage: analyzer TRACE [benchmark options]\n", 2;
  recorded = trace::open_trace(argv[1]);
  const findings::CheckSettings without_races{.rules = {.disabled = {"stream-race"}}};
  for (auto* stage : {benchmark::RegisterBenchmark("read", read_calls),
                      benchmark::RegisterBenchmark("check", check, findings::CheckSettings{}),
                      benchmark::RegisterBenchmark("check-without-stream-race", check, without_races)}) {
    stage->Unit(benchmark::kMillisecond)->UseRealTime();
  }
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
