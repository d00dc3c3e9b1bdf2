// The sources and the search under the readers.
#include <random>

#include "core/binary/ptx.hpp"
#include "core/os/files.hpp"
#include "helpers/check.hpp"
#include "helpers/small_window.hpp"

namespace cuprobe::test {
namespace {

constexpr StreamWindow kSmall{256, 4 * kKiB, 64 * kKiB};

std::vector<std::string> every_fixture() {
  std::vector<std::string> names;
  for (const Row& row : read_table("samples/expected.tsv")) {
    names.push_back("samples/" + row.at("file"));
  }
  for (const Row& row : read_table("samples/13.5/outcomes.tsv")) {
    names.push_back("samples/13.5/" + row.at("file"));
  }
  for (const Row& row : read_table("programs/outcomes.tsv")) {
    names.push_back("programs/bin/" + row.at("name"));
  }
  for (const auto& name : words("two_links.so bsd.a msvc.dll msvc.lib mingw.dll big.obj")) {
    names.push_back("hosts/" + name);
  }
  return names;
}

}  // namespace

TEST_CASE("a stream gives back what it kept, and never anything in place of the rest") {
  std::string bytes(40'000, 'x');
  bytes.replace(256 * 100 - 3, 6, "marker");  // Across two blocks.
  StreamSource stream(reader_of(bytes), kSmall);
  stream.keep({10'000, 100});
  keep_around(stream, "marker");
  CHECK(stream.size() == bytes.size());

  CHECK(stream.read_some({0, 4096}) == bytes.substr(0, 4096));
  CHECK(stream.read_some({10'000, 100}) == bytes.substr(10'000, 100));
  CHECK(stream.read_some({256 * 100 - 50, 100}) == bytes.substr(256 * 100 - 50, 100));
  CHECK_THROWS_AS(stream.read_some({4000, 200}), Dropped);
  CHECK_THROWS_AS(stream.read_some({20'000, 1}), Dropped);
}

TEST_CASE("however little a stream holds, it gives a file's answer or is unknown") {
  int lost = 0;
  for (const std::string& name : every_fixture()) {
    const std::string bytes = read_file(fixture(name));
    for (const bool decode_all : {false, true}) {
      const std::string as_file = describe(inspect(bytes, {decode_all}));
      for (const std::uint64_t kept : {4, 6, 10, 16, 256}) {
        INFO(name, " in ", kept, " KiB");
        const auto streamed = inspect_through({256, 4 * kKiB, kept * kKiB}, bytes, {decode_all});
        if (kept == 256 || !lost_bytes(streamed)) {
          CHECK(describe(streamed) == as_file);
          continue;
        }
        ++lost;
        CHECK_FALSE(assess(*streamed, platform("H100")).passed);
      }
    }
  }
  CHECK(lost > 100);
}

TEST_CASE("bitcode that registers device code is unknown, wherever in a stream it says so") {
  const std::string bitcode = "BC\xC0\xDE" + std::string(30'000, 'x');
  CHECK_FALSE(must(inspect_through(kSmall, bitcode)).unknown);
  const Binary binary =
      must(inspect_through(kSmall, bitcode + "__cudaRegisterFatBinary" + bitcode));
  CHECK_HAS(binary.unknown.value(), "LLVM bitcode");
}

TEST_CASE("a file that shrinks while it is read is an error") {
  const Scratch folder;
  const std::string bytes = std::string(20'000, 'x') + container_for("sm_80");
  FileSource file(folder.write("data", bytes));
  folder.write("data", bytes.substr(0, 10'000));
  CHECK(error_of(guarded("data", [&] { return read_binary(file, {}); })).code ==
        ErrorCode::unreadable);
}

TEST_CASE("two threads find exactly what one does") {
  // Containers of a few kinds, large enough for a glance and to lie across the threads' stretches,
  // with cubins and a false start between them.
  const std::string cubin = read_file(fixture("samples/13.2/k_80.cubin"));
  std::mt19937 random(2);
  std::string bytes = "data" + container_of(std::string(200, 'x'));
  for (int i = 0; bytes.size() < 24 * kMiB; ++i) {
    test::Entry large{target_named(cat("compute_", 70 + random() % 20))};
    large.kernel =
        cat("kernel", i, "() { ret; }", std::string(random() % 400'000, ' '), ".entry b");
    bytes += container_of(bytes_of(large));
    if (i % 5 == 0) bytes += cubin + std::string(random() % 100'000, 'x');
  }
  // A DLL's last section does not cover what is appended to it.
  bytes = read_file(fixture("hosts/msvc.dll")) + bytes;

  const auto read_on = [&](Threads threads) {
    BufferSource source(bytes);
    ReadContext context;
    context.threads = threads;
    const Binary binary = read_binary(source, context);
    std::string text = describe(binary);
    for (const Container& container : binary.containers) {
      text += join(container.sample_kernels) + ';';
    }
    return text;
  };
  const std::string alone = read_on(Threads::one);
  CHECK_HAS(alone, "kernel0");
  for (int round = 0; round < 5; ++round) CHECK(read_on(Threads::two) == alone);
}

TEST_CASE("the search finds the first of two markers, at any offset") {
  const Markers markers("abcdefgh", "wxyz");
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    // Long enough for the widest vectors in some rounds, and full of near misses.
    std::string bytes(random() % (round % 4 == 0 ? 20'000 : 600), '.');
    for (const std::string_view piece : {"abcdefg", "bcd", "xyz", "abcdefgh", "wxyz"}) {
      if (bytes.size() < piece.size() || random() % 4 == 0) continue;
      bytes.replace(random() % (bytes.size() - piece.size() + 1), piece.size(), piece);
    }
    CAPTURE(round);
    const std::size_t first = std::min(bytes.find("abcdefgh"), bytes.find("wxyz"));
    CHECK(find_marker(bytes, markers) == first);
    CHECK(find_marker(bytes, markers.first) == bytes.find("abcdefgh"));
    BufferSource source(bytes);
    CHECK(Window(source).find(markers, 0).value_or(std::string::npos) == first);
    CHECK_FALSE(Window(source).find(markers, 0, first));
  }
}

TEST_CASE("PTX reads the same in pieces as whole") {
  std::string text = ".version 8.0\n.target sm_80\n";
  for (int i = 0; i < 300; ++i) {
    text += cat(".visible .entry kernel", i, "(\n.param .u32 a\n)\n{\n/*\n", std::string(4000, '}'),
                "\n*/ ret;\n}\n");
  }
  text += "/*" + std::string(kMiB + 1, ' ') + ".entry hidden() {} */\n";
  const PtxModule whole = read_ptx(text);
  REQUIRE(whole.contents.kernels.size() == 300);

  std::string wide = "\xFF\xFE";
  for (const char c : text) wide += {c, '\0'};
  for (const std::string& saved : {text, wide}) {
    BufferSource source(saved);
    const PtxModule pieces = read_ptx(source, UINT32_MAX);
    CHECK(pieces.complete);
    REQUIRE(pieces.contents.kernels.size() == 300);
    for (std::size_t i = 0; i < 300; ++i) {
      CHECK(pieces.contents.kernels[i].mangled_name == whole.contents.kernels[i].mangled_name);
      CHECK(pieces.contents.kernels[i].size_bytes == whole.contents.kernels[i].size_bytes);
    }
  }
}

}  // namespace cuprobe::test
