// Fixtures, scratch files and the environment.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cuprobe::test {

/// The path of a file under tests/fixtures.
std::string fixture(const std::string& name);

std::string read_file(const std::string& path);

/// The rows of a fixture table, by column name.
using Row = std::map<std::string, std::string>;
std::vector<Row> read_table(const std::string& name);

std::vector<std::string> words(const std::string& text);

/// A folder that is removed with everything in it.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& path() const { return path_; }
  /// Creates the folders on the way, and returns the file's path.
  std::string write(const std::string& name, const std::string& bytes) const;

 private:
  std::string path_;
};

/// Sets an environment variable for one scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value);
  ~Variable();
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace cuprobe::test
