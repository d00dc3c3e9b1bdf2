
#include "helpers/check.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("binary");

TEST_CASE("what is not a regular file is refused at once") {
  const Scratch folder;
  for (const std::string& path : {folder.path(), folder.path() + "/missing"}) {
    const Error error = error_of(inspect_file(path));
    CHECK(error.code == ErrorCode::unreadable);
    CHECK(error.path == path);
  }
}

TEST_CASE("a file cut anywhere is damaged, and the error gives an offset") {
  for (const char* name :
       {"13.2/k.o", "13.2/arch_100a.fatbin", "13.2/k_80.cubin", "link/pie_lld"}) {
    const std::string whole = read_file(fixture(std::string("samples/") + name));
    for (std::size_t size = 16; size < whole.size(); size += 61) {
      INFO(std::string(name), " cut to ", size);
      const Error error = error_of(inspect(whole.substr(0, size)));
      CHECK(error.code == ErrorCode::damaged);
      CHECK_HAS(error.cause, "offset");
    }
  }
}

TEST_CASE("an archive cut within a member is damaged") {
  const std::string whole = read_file(fixture("samples/13.2/libk.a"));
  CHECK(error_of(inspect(whole.substr(0, whole.size() - 100))).code == ErrorCode::damaged);
}

TEST_CASE("an entry that does not fit its container is damaged") {
  for (const std::uint64_t size : {std::uint64_t{1} << 20, ~std::uint64_t{0}}) {
    std::string bytes = container_for("compute_80");
    put(bytes, 16 + 0x08, size);
    CHECK(error_of(inspect(bytes)).code == ErrorCode::damaged);
  }
  std::string bytes = container_for("compute_80");
  put<std::uint32_t>(bytes, 16 + 0x04, 0);
  CHECK(error_of(inspect(bytes)).code == ErrorCode::damaged);
}

TEST_CASE("a marker among strings does not hide the containers after it") {
  std::string chance = container_for("compute_80");
  chance.replace(8, 8, "a string");
  put<std::uint16_t>(chance, 16, 0x5F79);
  put<std::uint64_t>(chance, 16 + 0x08, std::uint64_t{1} << 40);
  const Binary binary = must(inspect("padding." + chance + container_for("sm_90")));
  CHECK(spelled(summarize(binary).cubin) == "sm_90");
}

TEST_CASE("a payload that does not decompress is damaged") {
  for (const Compression compression : {Compression::lz4, Compression::zstd}) {
    std::string bytes = container_of(bytes_of({target_named("compute_80"), compression}));
    bytes.replace(16 + 64, 12, 12, '\xFF');
    CHECK(error_of(inspect(bytes)).code == ErrorCode::damaged);
  }
}

TEST_CASE("a claimed size past the limit is refused, not allocated") {
  std::string bytes = container_of(bytes_of({target_named("sm_80"), Compression::zstd}));
  put(bytes, 16 + 0x38, std::uint64_t{1} << 40);
  CHECK(error_of(inspect(bytes, {true})).code == ErrorCode::over_limit);
}

TEST_CASE("more containers than the limit are refused") {
  std::string bytes;
  const std::string empty = container_of("");
  for (int i = 0; i <= 1'000'000; ++i) bytes += empty;
  CHECK(error_of(inspect(bytes)).code == ErrorCode::over_limit);
}

TEST_CASE("PTX that stops within a kernel is damaged") {
  const std::string whole = read_file(fixture("samples/13.2/k_90a.ptx"));
  CHECK(error_of(inspect(whole.substr(0, whole.rfind("ret")))).code == ErrorCode::damaged);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
