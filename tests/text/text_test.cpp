#include <gtest/gtest.h>

#include <vector>

#include "analyzer/text/encodings.h"
#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"

namespace cuvet::text {
namespace {

using namespace std::string_view_literals;

TEST(Escape, CharactersOfEveryLengthPass) {
  const std::string text = "a é € 😀 \ufffd";
  EXPECT_EQ(printable(text), text);
  EXPECT_EQ(cleaned(text), text);
  EXPECT_EQ(plain_text(text), text);
}

TEST(Escape, EveryFunctionRefusesTheSameBytes) {
  const std::vector<std::string> invalid = {"\x80",         "\xc0\xaf",         "\xe0\x80\xaf", "\xe2\x82",
                                            "\xed\xa1\x80", "\xf4\x90\x80\x80", "\xff"};
  for (const std::string& bytes : invalid) {
    SCOPED_TRACE(printable(bytes));
    EXPECT_EQ(printable(bytes).size(), 4 * bytes.size());
    EXPECT_EQ(cleaned(bytes), std::string(bytes.size(), '?'));
    EXPECT_EQ(shell_word(bytes), "$'" + printable(bytes) + "'");
    EXPECT_EQ(plain_text(bytes).size(), 2 * bytes.size());  // It is read as Latin-1.
  }
}

TEST(Escape, NothingThatATerminalActsOnPasses) {
  EXPECT_EQ(printable("a\tb\n\x1b[1m\x7f\xc2\x9b"), R"(a b\x0a\x1b[1m\x7f\xc2\x9b)");
  EXPECT_EQ(printable("\xe2\x81\xa9"), R"(\xe2\x81\xa9)");
  EXPECT_EQ(cleaned("\x1b[01;31merror\x1b[m\0:\t\x07\xe2\x81\xa9"sv), "error: ????");
  EXPECT_EQ(text::quoted("say \"a\\b\"\n"), R"("say \"a\\b\"\n")");
}

TEST(Escape, ACutFallsBetweenCharacters) {
  EXPECT_EQ(first_bytes("a€b", 3), "a");
  EXPECT_EQ(first_bytes("a€b", 4), "a€");
  EXPECT_EQ(first_bytes("a€b", 9), "a€b");
  EXPECT_EQ(first_bytes("\x80\x80\x80", 2), "\x80\x80");
  EXPECT_EQ(cleaned("a€b", 2), "a€...");
}

TEST(Escape, ShellWordsAreQuotedOnlyWhereNeeded) {
  const std::vector<std::string> words = {"nvcc", "-DA=1", "", "two words", "it's", "$HOME", "a\nb'"};
  EXPECT_EQ(shell_command(words), R"(nvcc -DA=1 '' 'two words' 'it'\''s' '$HOME' $'a\x0ab\x27')");
}

TEST(Encodings, EachGivesTheSameText) {
  for (const std::string_view bytes : {
           "\xef\xbb\xbfé😀\r\n"sv,
           "\xff\xfe\xe9\0\x3d\xd8\0\xde\r\0"sv,
           "\xe9\0\x3d\xd8\0\xde\n\0"sv,
           "\xfe\xff\0\xe9\xd8\x3d\xde\0\0\n"sv,
           "\xff\xfe\0\0\xe9\0\0\0\0\xf6\1\0\n\0\0\0"sv,
           "\0\0\xfe\xff\0\0\0\xe9\0\1\xf6\0\0\0\0\n"sv,
       }) {
    EXPECT_EQ(plain_text(bytes), "é😀\n") << printable(bytes);
  }
}

TEST(Encodings, ALatin1LineSpoilsNoOther) { EXPECT_EQ(plain_text("# caf\xe9\nleak:é\n"), "# café\nleak:é\n"); }

TEST(Encodings, ADamagedUnitSpoilsNoOther) {
  EXPECT_EQ(plain_text("\xff\xfe\x3d\xd8x\0\0\xde\x3d\xd8y"sv), "\ufffdx\ufffd\ufffd");
  EXPECT_EQ(plain_text("\xff\xfe\0\0\0\0\x11\0x\0\0\0"sv), "\ufffdx");
}

TEST(Strings, TrimmedRemovesEveryKindOfAsciiSpace) {
  EXPECT_EQ(trimmed(" \t\r\n\f\va b \t\r\n\f\v"), "a b");
  EXPECT_EQ(trimmed(" \r"), "");
}

}  // namespace
}  // namespace cuvet::text
