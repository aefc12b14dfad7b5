// See docs/rules/capture-violation.md.
#include "analyzer/rules/escaped_work.h"
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct Explanation {
  CUresult result;
  const char* problem;
  const char* help;
};

constexpr std::array kExplanations = {
    Explanation{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "is not allowed while a stream is being captured",
                "move it before or after the capture; to allocate inside one, use cuMemAllocAsync"},
    Explanation{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "finds the capture broken by a call that is not in the trace",
                "look for a library call inside the capture that waits or allocates"},
    Explanation{CUDA_ERROR_STREAM_CAPTURE_MERGE, "would merge two separate captures",
                "wait only for events of the same capture"},
    Explanation{CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "ends a capture on another stream than it began on",
                "end it on the stream that began it"},
    Explanation{CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "ends a capture while a side stream has not joined it again",
                "record an event on the side stream and make the capturing stream wait for it first"},
    Explanation{CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "makes a capture depend on work outside it",
                "record the event inside the capture, or wait for it before the capture begins"},
    Explanation{CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "uses the default stream while a blocking stream is being captured",
                "use the capturing stream, or create that one with CU_STREAM_NON_BLOCKING"},
    Explanation{CUDA_ERROR_CAPTURED_EVENT, "uses an event that was last recorded inside a capture",
                "record the event again outside the capture first"},
    Explanation{CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "ends a capture on another thread than it began on",
                "end it on the same thread, or begin it with CU_STREAM_CAPTURE_MODE_RELAXED"},
};

struct BrokeCapture {
  Actor actor;
  const Explanation* explanation;
  bool is_bound_by_other_thread;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} {}", actor.text(), explanation->problem),
            is_bound_by_other_thread ? "a global capture binds every thread: begin it with "
                                       "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, or keep this thread out meanwhile"
                                     : explanation->help};
  }
};

class CaptureViolation : public Rule {
 public:
  explicit CaptureViolation(const Setting& setting) : Rule(setting), escaped_(setting) {}

  [[nodiscard]] Operations interests() const override { return escaped_.interests() | only<decode::BeginCapture>(); }

  void inspect(const Step& step) override {
    escaped_.inspect(step);
    const auto& captures = model.graphs().captures();
    if (captures.empty()) broken_by_ = last_failure_ = std::nullopt;
    if (!step.is_refused()) return;
    // Any refused call can break a capture, so the finding that the later failures hang under may be another rule's.
    if (step.failed_with(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) && (broken_by_ || last_failure_))
      return hang_under_cause(step);
    for (const Explanation& explanation : kExplanations) {
      if (step.failed_with(explanation.result) && !is_harmless(step)) report_violation(step, explanation);
    }
  }

  void after_refusal(const Step& step) override {
    if (!last_failure_ && !model.graphs().captures().empty()) last_failure_ = reporter.explanation(step.site);
  }

 private:
  static bool is_harmless(const Step& step) {
    return step.call->function->is_getter() && !step.failed_with(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }

  void hang_under_cause(const Step& step) {
    const ObservationId cause = broken_by_ ? *broken_by_ : *last_failure_;
    reporter.explain(step.site, cause);
    if (step.as<decode::EndCapture>() != nullptr && reporter[cause].tally.calls() == 1) {
      reporter[cause].related.push_back({"the capture", "lost, and no graph returned", step.site});
    }
  }

  void report_violation(const Step& step, const Explanation& explanation) {
    const model::Capture* capture = model.graphs().capture_of(step.stream);
    if (capture == nullptr && !model.graphs().captures().empty()) capture = &model.graphs().captures().rbegin()->second;
    const ObservationId id = report(step, 0, [&](Observation& observation) {
      if (capture != nullptr) observation.related.push_back({"the capture", "begun", capture->began});
      return BrokeCapture{Actor(model, step), &explanation,
                          capture != nullptr && capture->began.thread != step.site.thread &&
                              explanation.result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED};
    });
    if (!broken_by_) broken_by_ = id;
  }

  EscapedWork escaped_;
  std::optional<ObservationId> broken_by_;
  std::optional<ObservationId> last_failure_;
};

}  // namespace

std::unique_ptr<Rule> make_capture_violation(const Setting& setting) { return make<CaptureViolation>(setting); }

}  // namespace cuvet::rules
