// Seeded, so that a failure repeats.
#include <random>

#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  int below(std::size_t end) { return static_cast<int>(engine_() % end); }

  Entry entry() {
    Entry made{{static_cast<ImageKind>(below(3)),
                {3 + below(11), below(10)},
                static_cast<Suffix>(below(3))}};
    made.compression = static_cast<Compression>(below(3));
    made.ptx_version = {6 + below(4), below(9)};
    made.has_code = made.target.kind != ImageKind::ptx || below(4) != 0;
    made.extra_header_bytes = std::size_t{8} * below(12);
    return made;
  }

 private:
  std::mt19937 engine_;
};

void check_image(const Image& image, const Entry& entry) {
  CHECK(image.target == entry.target);
  CHECK(image.compression == entry.compression);
  // LTO IR cannot be decoded, and goes by its siblings.
  if (entry.target.kind != ImageKind::lto) CHECK(image.has_code == entry.has_code);
  if (entry.target.kind == ImageKind::ptx) CHECK(image.ptx_version == entry.ptx_version);
}

}  // namespace

TEST_SUITE_BEGIN("binary");

TEST_CASE("random containers read back as they were built") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const bool embedded = dice.below(2) == 0;
    std::vector<std::vector<Entry>> containers(1 + dice.below(5));
    std::string bytes;
    for (std::vector<Entry>& entries : containers) {
      std::string body;
      for (int count = 1 + dice.below(6); count > 0; --count) {
        body += bytes_of(entries.emplace_back(dice.entry()));
      }
      bytes += std::string(embedded ? 1 + dice.below(70000) : 0, 'x') + container_of(body);
    }

    const Binary binary = must(inspect(bytes));
    REQUIRE(binary.containers.size() == containers.size());
    for (std::size_t c = 0; c < containers.size(); ++c) {
      const std::vector<Image>& images = binary.containers[c].images;
      REQUIRE(images.size() == containers[c].size());
      for (std::size_t i = 0; i < images.size(); ++i) check_image(images[i], containers[c][i]);
    }
  }
}

TEST_CASE("random damage gives an answer or a cause, and both are printable") {
  const std::vector<Row> rows = read_table("samples/expected.tsv");
  for (unsigned seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    std::string bytes = read_file(fixture("samples/" + rows[seed % rows.size()].at("file")));
    for (int count = 1 + dice.below(20); count > 0; --count) {
      bytes[dice.below(bytes.size())] = static_cast<char>(dice.below(256));
    }
    const Result<Binary> binary = inspect(bytes, {seed % 2 == 0});
    const std::string line =
        binary ? assess(*binary, platform("H100")).reason : to_string(binary.error());
    CHECK_FALSE(line.empty());
    CHECK(line == printable(line));
  }
}

TEST_SUITE_END();

}  // namespace cuprobe::test
