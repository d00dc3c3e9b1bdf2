// The state of survey_of(). Its steps lie in survey.cpp, library_needs.cpp and special_files.cpp.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/inputs.hpp>

#include "tool/base/location.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/loader_view.hpp"
#include "tool/inventory/packages.hpp"
#include "tool/inventory/survey.hpp"

namespace cuprobe {

class Surveyor {
 public:
  Surveyor(Inventory inventory, const Inputs& inputs, Destination destination);
  Survey finish() &&;

 private:
  using HostFileList = std::vector<const HostFile*>;

  // Whose each file is.
  LoaderView& view_of(const HostFile& file);
  const PythonEnvironment* environment_at(const std::optional<Location>& prefix);
  const PythonEnvironment* environment_around(const Location& folder,
                                              const std::optional<Location>& own_prefix);
  const PythonEnvironment* environment_of(const Location& file, const Ownership& ownership);
  SurveyedFile& surveyed(const HostFile& host);
  void add_other_names();
  void add_code();
  void add_what_was_not_read();

  // Which libraries each gets.

  /// One file's own search path leading to a copy.
  struct Pin {
    const HostFile* by;
    const HostFile* copy;
    bool is_loaded;  ///< That file needs it. Otherwise it only hands its RPATH down.
  };
  void list_libraries();
  HostFileList installed_copies(const HostFile& user, const std::string& name);
  const std::vector<Pin>& pins_of(LoaderView& view, const std::string& name);
  void add_copy(const HostFile* copy, std::vector<const SurveyedFile*>& copies);
  void add_loaded_by_others(const SurveyedFile& user, LoaderView& view, Need& need);
  const HostFile* own_copy(const HostFile& user, const std::string& name,
                           const std::vector<LoaderView::Found>& found);
  Need resolve(const HostFile& user, const std::string& name);
  void add_needs(const HostFile& host);
  void add_other_majors(const HostFile& user, Need& need);
  void add_missing_dependencies();

  // The files that have a role of their own.
  bool is_tritons(const HostFile& ptxas);
  void add_triton_use(const HostFile& host);
  void add_compat_library(const HostFile& host);

  Inventory inventory_;
  const Inputs& inputs_;
  PackageIndex index_;
  RealFolders real_;
  Survey survey_;
  std::map<Location, LoaderView> views_;
  std::map<Location, const PythonEnvironment*> environments_;
  std::map<Location, const Binary*> code_at_;
  std::map<const HostFile*, SurveyedFile*> surveyed_;
  std::multimap<std::string, Location> by_name_;  ///< The shared libraries, in lower case.
  std::set<std::string>
      in_toolkit_;  ///< The names in the folders where frameworks look themselves.
  std::map<const Distribution*, const SurveyedFile*> openers_;  ///< The file that opens by name.
  std::map<std::pair<const LoaderView*, std::string>, std::vector<Pin>> pins_;
};

}  // namespace cuprobe
