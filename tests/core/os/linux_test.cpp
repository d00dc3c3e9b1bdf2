#include <sys/stat.h>
#include <unistd.h>

#include "core/os/files.hpp"
#include "helpers/check.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("os");

TEST_CASE("a pipe and a device are refused at once") {
  const Scratch folder;
  const std::string pipe = folder.path() + "/pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  CHECK(file_status(pipe).value().type == FileType::pipe);
  CHECK(file_status("/dev/zero").value().type == FileType::device);
  for (const std::string& path : {pipe, std::string("/dev/zero")}) {
    CHECK(error_of(inspect_file(path)).code == ErrorCode::unreadable);
  }
}

TEST_CASE("a link is followed only where that is asked for") {
  const Scratch folder;
  const std::string file = folder.write("file", "");
  const std::string link = folder.path() + "/link";
  const std::string loop = folder.path() + "/loop";
  REQUIRE(symlink("file", link.c_str()) == 0);
  REQUIRE(symlink("loop", loop.c_str()) == 0);
  CHECK(file_status(link).value().id == file_status(file).value().id);
  CHECK(link_status(link).value().type == FileType::link);
  CHECK(link_target(link) == "file");
  CHECK(folder_entries(folder.path()).at(1).type == FileType::link);
  std::error_code error;
  CHECK_FALSE(file_status(loop, &error));
  CHECK(means_absent(error));
}

TEST_CASE("this C library's words for a missing driver do not make it an unloadable one") {
  const Driver driver = probe_isolated().driver;
  if (driver.path) {
    CHECK(file_status(*driver.path));
  } else {
    CHECK(driver.state == DriverState::not_installed);
  }
}

TEST_SUITE_END();

}  // namespace cuprobe::test
