#include "core/os/files.hpp"

#include <doctest/doctest.h>

#include <array>
#include <ostream>

#include "core/base/text.hpp"
#include "helpers/files.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("os");

TEST_CASE("a file has a type, a size and one identity for all its paths") {
  const Scratch folder;
  const FileStatus status = file_status(folder.write("größe/核.bin", "12345")).value();
  CHECK(status.type == FileType::regular);
  CHECK(status.size == 5);
  CHECK(status.id == file_status(folder.path() + "/größe/../größe/核.bin").value().id);
  CHECK(status.id != file_status(folder.write("other", "12345")).value().id);
  CHECK(is_folder(folder.path() + "/größe"));
  CHECK(real_path(folder.path() + "/./größe") == folder.path() + "/größe");
  CHECK_FALSE(link_target(folder.path() + "/other"));
}

TEST_CASE("what is not there gives the same error on every system") {
  const Scratch folder;
  for (const std::string& path : {folder.path() + "/missing", folder.path() + "/a/b", cat()}) {
    std::error_code error;
    CHECK_FALSE(file_status(path, &error));
    CHECK(error.message() == "No such file or directory");
    CHECK(folder_entries(path, &error).empty());
    CHECK(means_absent(error));
    CHECK_FALSE(open_for_reading(path));
    CHECK(errno == ENOENT);
    CHECK_FALSE(real_path(path));
    CHECK(read_write_access(path) == Access::missing);
  }
}

TEST_CASE("a folder is listed in the order of its names' bytes") {
  const Scratch folder;
  for (const char* name : {"é", "b", "a/inner", "C"}) folder.write(name, "");
  CHECK(join(list_folder(folder.path())) == "C, a, b, é");
  std::error_code error = make_error_code(std::errc::io_error);
  const std::vector<FolderEntry> entries = folder_entries(folder.path() + "/", &error);
  CHECK_FALSE(error);
  CHECK(entries.at(0).type == FileType::regular);
  CHECK(entries.at(1).type == FileType::folder);
}

TEST_CASE("a stream keeps every byte, also at a path of more than 260 characters") {
  const Scratch folder;
  const std::string path = cat(folder.path(), "/核", std::string(240, 'x'));
  const std::string bytes("a\r\n\x1A\n\0z", 7);
  OpenFile out = open_for_writing(path);
  REQUIRE(out);
  CHECK(std::fwrite(bytes.data(), 1, bytes.size(), out.get()) == bytes.size());
  out.reset();

  std::array<char, 16> got{};
  const OpenFile in = open_for_reading(path);
  REQUIRE(in);
  CHECK(std::string(got.data(), std::fread(got.data(), 1, got.size(), in.get())) == bytes);
  CHECK(read_text_file(path) == bytes);
  CHECK(FileSource(path).read_some({3, 100}) == bytes.substr(3));
  CHECK(real_path(path) == path);
}

TEST_CASE("a variable is UTF-8, and an empty one is still set") {
  CHECK_FALSE(environment_variable("CUPROBE_TEST_VALUE"));
  for (const std::string& value : {cat("größe 核"), cat(), std::string(1000, 'x')}) {
    const Variable set("CUPROBE_TEST_VALUE", value);
    CHECK(environment_variable("CUPROBE_TEST_VALUE") == value);
  }
}

TEST_CASE("the running executable has a path") {
  CHECK(is_regular_file(executable_path().value()));
}

TEST_SUITE_END();

}  // namespace cuprobe::test
