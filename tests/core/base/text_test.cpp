#include "core/base/text.hpp"

#include <sstream>

#include "core/base/unicode.hpp"
#include "helpers/check.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("base");

TEST_CASE("control characters and invalid UTF-8 are escaped, and other text is kept") {
  CHECK(printable("a\x1b[0m\n") == "a\\x1b[0m\\x0a");
  CHECK(printable("\xC2\x9B") == "\\xc2\\x9b");  // A one-character escape sequence.
  CHECK(printable("\xFF\xC3") == "\\xff\\xc3");
  CHECK(printable("größe/核") == "größe/核");
}

TEST_CASE("only a byte order mark shows UTF-16") {
  CHECK(to_utf8("\xFF\xFE{\0\x3D\xD8\0\xDE"sv) == "{\xF0\x9F\x98\x80");
  CHECK(to_utf8("\xFE\xFF\0{"sv) == "{");
  CHECK(to_utf8("\xEF\xBB\xBF{") == "{");
  CHECK(to_utf8("{\0}\0"sv) == std::string("{\0}\0"sv));
}

TEST_CASE("sizes are readable") {
  CHECK(format_bytes(512) == "512 B");
  CHECK(format_bytes(49152) == "48 KiB");
  CHECK(format_bytes(85017493504) == "79.2 GiB");
}

TEST_CASE("names are demangled where they can be") {
  CHECK(demangle("_Z5scalePfi") == "scale(float*, int)");
  CHECK(demangle("i") == "i");
  CHECK(demangle("_Zbroken") == "_Zbroken");
  CHECK(demangle("_Z1f" + std::string(100000, 'P') + "i").size() < 200000);
}

TEST_CASE("versions and targets print") {
  std::ostringstream out;
  out << Capability{10, 0} << ' ' << CudaVersion{12, 4} << ' ' << PtxVersion{8, 7} << ' '
      << Target{ImageKind::ptx, {9, 0}, Suffix::architecture};
  CHECK(out.str() == "10.0 12.4 8.7 compute_90a");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
