// Makes the facts of an environment that is on no disk, and has the rules judge them.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include <cuprobe/catalog.hpp>

#include "core/base/text.hpp"
#include "tool/base/requirement.hpp"
#include "tool/facts/survey.hpp"
#include "tool/rules/conclusion.hpp"
#include "tool/rules/rules.hpp"

namespace cuprobe::test {

/// For a GPU and a driver as a user types them.
inline Question on(const std::string& gpu, const std::string& driver = "580") {
  Column column;
  column.label = gpu;
  column.platform.gpu = parse_gpu(gpu).value().capability;
  column.platform.driver = parse_driver(driver).value();
  return {{column}};
}

struct MadeSurvey : Survey {
  MadeSurvey() {
    PythonEnvironment& environment = environments.emplace_back();
    environment.folder = Location("/env/");
    environment.python = "/env/bin/python";
    environment.python_version = {3, 12};
    environment.installer = Installer::pip;
    is_local = true;
    // Files point at their code, which must therefore stay in place.
    code.reserve(16);
  }

  Distribution& package(const std::string& name, const std::string& version,
                        const std::vector<std::string>& requirements = {}) {
    Distribution& made = packages.emplace_back();
    made.name = made.normal_name = name;
    made.version = version;
    made.installed = true;
    made.root = Location("/env/site/");
    made.location = made.real_root = made.root.text();
    made.environment = &environments[0];
    for (const std::string& each : requirements) {
      made.requirements.push_back(parse_requirement(each));
    }
    return made;
  }

  /// A library without device code.
  SurveyedFile& file(const Distribution& owner, const std::string& path) {
    SurveyedFile& made = files.emplace_back();
    made.location = owner.root + path;
    static_cast<Ownership&>(made) = {&owner, path, {&owner}};
    made.environment = owner.environment;
    made.is_input = true;
    return made;
  }

  /// A library with a cubin for each of these generations, such as 9 for sm_90.
  SurveyedFile& kernels(const Distribution& owner, const std::string& path,
                        const std::vector<int>& majors, int toolkit_major = 12) {
    Container container;
    for (const int major : majors) {
      Image& image = container.images.emplace_back();
      image.target = {ImageKind::cubin, {major, 0}, Suffix::none};
      image.toolkit_major = toolkit_major;
    }
    SurveyedFile& host = file(owner, path);
    SurveyedCode& made = code.emplace_back();
    made.location = host.location;
    static_cast<Ownership&>(made) = host;
    made.binary.path = made.location.text();
    made.binary.format = Format::elf;
    made.binary.containers = {container};
    host.code = &made.binary;
    return host;
  }

  /// "error package_fails torch; note cpu_only_build lightgbm", the gravest first.
  std::string findings(const Question& question = on("H100")) const {
    std::vector<std::string> lines;
    for (const Diagnostic& each : judge(Situation(*this, question)).diagnostics) {
      lines.push_back(cat(each.severity, ' ', to_string(each.id),
                          each.package != nullptr ? ' ' + each.package->name : ""));
    }
    return join(lines, "; ");
  }

  Conclusion conclusion(const Question& question = on("H100")) const {
    return conclusion_of(judge(Situation(*this, question)).diagnostics, std::nullopt, false);
  }
};

/// Has `user` link a library, of which it gets `copy`, or none.
inline Need& add_need(SurveyedFile& user, const std::string& name,
                      const SurveyedFile* copy = nullptr) {
  user.linkage.needed.push_back(name);
  Need& need = user.needs.emplace_back();
  need.name = name;
  if (copy != nullptr) need.copies = {copy};
  need.is_in_reach = copy != nullptr;
  return need;
}

/// Gives a file these symbols, and those that it needs of `library`.
inline void set_symbols(SurveyedFile& file, const std::vector<std::string>& defined,
                        const std::vector<std::string>& imported = {},
                        const std::string& library = "") {
  Symbols& symbols = file.symbols.emplace();
  for (const std::string& name : defined) symbols.defined.push_back(Symbols::hash(name));
  std::sort(symbols.defined.begin(), symbols.defined.end());
  for (const std::string& name : imported) symbols.imports.push_back({name, library});
}

}  // namespace cuprobe::test
