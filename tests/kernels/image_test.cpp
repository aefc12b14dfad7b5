#include "analyzer/kernels/images/image.h"

#include <gtest/gtest.h>
#include <lz4.h>
#include <zstd.h>

#include <cstring>

#include "tests/kernels/support.h"

namespace cuvet::kernels {
namespace {

enum Packing : uint64_t { kPlain = 0, kLz4 = 0x2000, kZstd = 0x8000 };
constexpr size_t kUnpackedSizeField = 56;

std::optional<std::string> find(const std::string& image, const char* kernel) {
  // An exact copy on the heap, so that AddressSanitizer sees a read past the end.
  const std::vector<char> copy(image.begin(), image.end());
  return find_ptx(std::as_bytes(std::span(copy)), kernel);
}

template <typename T>
void put(std::string& bytes, size_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

std::string entry(const std::string& ptx, uint32_t architecture, Packing packing) {
  std::string payload(ptx.size() + 128, '\0');
  size_t size = ptx.size();
  if (packing == kPlain) ptx.copy(payload.data(), size);
  if (packing == kZstd) size = ZSTD_compress(payload.data(), payload.size(), ptx.data(), ptx.size(), 1);
  if (packing == kLz4) {
    size = LZ4_compress_default(ptx.data(), payload.data(), static_cast<int>(size), static_cast<int>(payload.size()));
  }
  payload.resize((size + 8) / 8 * 8);
  std::string header(64, '\0');
  put<uint16_t>(header, 0, 1);
  put<uint32_t>(header, 4, header.size());
  put<uint64_t>(header, 8, payload.size());
  put<uint32_t>(header, 16, size);
  put<uint32_t>(header, 28, architecture);
  put<uint64_t>(header, 40, packing);
  put<uint64_t>(header, kUnpackedSizeField, ptx.size());
  return header + payload;
}

std::string fatbin(const std::string& entries) {
  std::string header(16, '\0');
  put<uint64_t>(header, 0, 0x00100001BA55ED50);
  put<uint64_t>(header, 8, entries.size());
  return header + entries;
}

TEST(Image, TextEndsAtItsTerminator) {
  const std::string ptx = ".entry k() {}";
  EXPECT_EQ(find(ptx + '\0' + ".entry beyond() {}", "k"), ptx);
  EXPECT_FALSE(find(ptx + '\0' + ".entry beyond() {}", "beyond"));
}

TEST(Image, OnlyADefinitionOfThatKernelCounts) {
  EXPECT_FALSE(find("// .entry k() {}\n.extern .entry k(); .entry k2() {} .func k() {} .file 1 \".entry k(){\"", "k"));
}

TEST(Image, PrefersTheHighestArchitectureThatHasTheKernel) {
  for (const Packing packing : {kPlain, kLz4, kZstd}) {
    const std::string image =
        fatbin(entry(".entry k() {} // 75", 75, packing) + entry(".entry k() {} // 90", 90, packing) +
               entry(".entry other() {}", 120, packing) + entry(".entry k() {} // 80", 80, packing));
    EXPECT_EQ(find(image, "k"), ".entry k() {} // 90");
  }
}

TEST(Image, SearchesConcatenatedFatbinsUpToWhatIsNotOne) {
  const std::string first = fatbin(entry(".entry a() {}", 75, kLz4));
  const std::string second = fatbin(entry(".entry b() {}", 75, kZstd));
  EXPECT_EQ(find(first + std::string(8, '\0') + second, "b"), ".entry b() {}");
  EXPECT_FALSE(find(first + "anything" + second, "b"));
}

TEST(Image, RefusesAnUnpackedSizeThatIsFalse) {
  for (const Packing packing : {kLz4, kZstd}) {
    for (const uint64_t size : {uint64_t{5}, uint64_t{kMaxEntryBytes}, uint64_t{1} << 60}) {
      std::string lying = entry(".entry k() {}", 75, packing);
      put(lying, kUnpackedSizeField, size);
      EXPECT_FALSE(find(fatbin(lying), "k"));
    }
  }
}

TEST(Image, ReadsWhatNvccBuilds) {
  for (const char* name : {"packed.fatbin", "lineinfo.cubin"}) {
    const auto ptx = find(built_image(name) + "the rest of the library", "calls");
    ASSERT_TRUE(ptx) << name;
    EXPECT_EQ(uses(KernelCode::from_ptx(*ptx, "calls")), "w r r") << name;
    EXPECT_FALSE(find(built_image(name), "absent")) << name;
  }
}

TEST(Image, RefusesEveryTruncationAndSurvivesCorruption) {
  const std::string ptx = kernel_with("");
  const std::string image = fatbin(entry(ptx, 75, kLz4) + entry(ptx, 80, kZstd));
  for (size_t at = 0; at < image.size(); ++at) {
    EXPECT_FALSE(find(image.substr(0, at), "k")) << at;
    std::string damaged = image;
    damaged[at] = static_cast<char>(~damaged[at]);
    EXPECT_FALSE(find(damaged, "absent")) << at;
  }
  const std::string cubin = built_image("lineinfo.cubin");
  for (size_t at = 0; at < cubin.size(); at += at < 64 ? 1 : 97) {
    std::string damaged = cubin;
    damaged[at] = static_cast<char>(~damaged[at]);
    EXPECT_FALSE(find(damaged, "absent")) << at;
    EXPECT_FALSE(find(cubin.substr(0, at), "absent")) << at;
  }
}

}  // namespace
}  // namespace cuvet::kernels
