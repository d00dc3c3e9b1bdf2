// Real compiler output, by every route into the reader.
#include <algorithm>

#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

Result<Binary> inspect_in_pieces(const std::string& bytes, std::size_t piece) {
  std::size_t position = 0;
  const auto read = [&](char* buffer, std::size_t size) {
    const std::size_t count = bytes.copy(buffer, std::min(size, piece), position);
    position += count;
    return count;
  };
  return inspect_stream(read, "stream");
}

void check_against(const Row& row, const Binary& binary) {
  const Summary summary = summarize(binary);
  CHECK(std::to_string(summary.containers) == row.at("containers"));
  CHECK(std::to_string(summary.images) == row.at("images"));
  CHECK(spelled(summary.cubin) == row.at("cubin"));
  CHECK(spelled(summary.ptx) == row.at("ptx"));
  CHECK(spelled(summary.lto) == row.at("lto"));
  CHECK(summary.unknown.has_value() == (row.at("note").rfind("unknown", 0) == 0));
}

std::string archive_header(std::string name, std::size_t size) {
  name.resize(48, ' ');
  name += std::to_string(size);
  name.resize(58, ' ');
  return name + "`\n";
}

}  // namespace

TEST_SUITE_BEGIN("binary");

TEST_CASE("every sample reads the same from a file, a buffer and a stream") {
  const std::vector<Row> rows = read_table("samples/expected.tsv");
  REQUIRE(rows.size() == 51);
  for (const Row& row : rows) {
    INFO(row.at("file"));
    const std::string path = fixture("samples/" + row.at("file"));
    check_against(row, must(inspect_file(path)));
    check_against(row, must(inspect_file(path, {true})));
    check_against(row, must(inspect(read_file(path))));
    check_against(row, must(inspect_in_pieces(read_file(path), 37)));
  }
}

TEST_CASE("a stream gives each container the role that a file gives it") {
  for (const Row& row : read_table("programs/outcomes.tsv")) {
    INFO(row.at("name"));
    const std::string path = fixture("programs/bin/" + row.at("name"));
    const Binary streamed = must(inspect_in_pieces(read_file(path), 4096));
    CHECK(to_json(assess(streamed, platform("H100", "13.0"))) ==
          to_json(assess(must(inspect_file(path)), platform("H100", "13.0"))));
  }
}

TEST_CASE("toolkits, PTX versions and compression are reported") {
  const Summary old = summarize(must(inspect_file(fixture("samples/12.9/mode_speed.fatbin"))));
  CHECK(spelled(old.toolkits) == "12.9");
  CHECK(spelled(old.ptx_versions) == "8.8");
  CHECK(old.compression.back() == Compression::lz4);
  const Summary recent = summarize(must(inspect_file(fixture("samples/13.2/k.o"))));
  CHECK(spelled(recent.toolkits) == "13.2");
  CHECK(recent.compression.back() == Compression::zstd);
}

TEST_CASE("decoding everything lists each image's kernels") {
  const Binary binary = must(inspect_file(fixture("programs/bin/native"), {true}));
  int found = 0;
  for (const Container& container : binary.containers) {
    for (const Image& image : container.images) {
      for (const Kernel& kernel : image.kernels) {
        CHECK(demangle(kernel.mangled_name) == "first_kernel()");
        CHECK(kernel.size_bytes > 0);
        ++found;
      }
    }
  }
  CHECK(found == 2);
}

TEST_CASE("PTX reads the same however it was saved") {
  const std::string plain = read_file(fixture("samples/13.2/k_90a.ptx"));
  std::string crlf;
  std::string utf16 = "\xFF\xFE";
  for (const char c : plain) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    utf16 += {c, '\0'};
  }
  for (const std::string& text : {crlf, utf16, "\xEF\xBB\xBF" + plain,
                                  "/* .target sm_50 " + std::string(9000, '*') + "*/\n" + plain}) {
    CHECK(spelled(summarize(must(inspect(text))).ptx) == "compute_90a");
  }
}

TEST_CASE("an archive names its members") {
  const Binary binary = must(inspect_file(fixture("samples/13.2/libk.a")));
  CHECK(binary.format == Format::archive);
  for (const Container& container : binary.containers) CHECK_HAS(container.member, ".o");
}

TEST_CASE("a thin archive is followed to its members, and names one that is gone") {
  const Scratch folder;
  const std::string object = read_file(fixture("samples/13.2/k.o"));
  const std::string archive =
      folder.write("thin.a", "!<thin>\n" + archive_header("//", 10) + "sub/k.o/\n\n" +
                                 archive_header("/0", object.size()));
  CHECK_HAS(error_of(inspect_file(archive)).cause, "sub/k.o");
  folder.write("sub/k.o", object);
  const Binary binary = must(inspect_file(archive));
  CHECK(binary.containers.at(0).member == "sub/k.o");
  CHECK(spelled(summarize(binary).cubin) == "sm_80");
}

TEST_CASE("a container is found at any alignment in a file of any kind") {
  for (std::size_t offset = 100; offset < 109; ++offset) {
    const Binary binary = must(inspect(std::string(offset, 'x') + container_for("sm_86") + "tail"));
    REQUIRE(binary.containers.size() == 1);
    CHECK(binary.containers[0].offset == offset);
    CHECK(binary.containers[0].role == Role::loose);
  }
}

TEST_CASE("the magic number alone is no container") {
  const std::string decoy = container_of(std::string(200, 'x'));
  CHECK_FALSE(has_device_code(must(inspect("text " + decoy))));
}

TEST_CASE("an entry kind that we do not know is unknown, never absent") {
  const Binary binary = must(inspect(container_of(bytes_of({{ImageKind::unknown, {9, 0}}}))));
  CHECK(summarize(binary).unknown.has_value());
  CHECK(verdict(assess(binary, platform("H100"))) == "unknown");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
