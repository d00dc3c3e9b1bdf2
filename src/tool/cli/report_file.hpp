// Writes the report of `run` to the file that `--output` names.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace cuprobe::cli {

class ReportFile {
 public:
  /// Checks the path before the run, so that a wrong one does not cost a whole run, and changes no
  /// file. It throws a UsageError where the file cannot be written, or where the command names it.
  ReportFile(std::string path, const std::vector<std::string>& command);

  /// A stream is a pipe, a device, or the file that stdout or stderr goes to. A report is added to
  /// a stream, and replaces the content of any other file.
  bool is_stream() const { return stream_ != nullptr; }

  /// Tells whether the whole report was written.
  bool write(const std::string& report) const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { (void)std::fclose(file); }
  };
  using OpenFile = std::unique_ptr<std::FILE, Close>;

  std::string path_;
  OpenFile stream_;
};

}  // namespace cuprobe::cli
