// The words for libraries that are missing, out of reach or wrong.
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/inspect.hpp>

#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/libcuda_copy.hpp"
#include "core/driver/libcuda_file.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/facts/survey.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/names.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/diagnostic.hpp"

namespace cuprobe {
namespace {

using Needs = std::vector<UnmetNeed>;

constexpr const char* kOnlyWithOwnCopy =
    "It works only on a machine that has its own copy, which cannot be seen from here.";

std::vector<std::string> libraries_in(const Needs& needs) {
  std::vector<std::string> names;
  for (const UnmetNeed& unmet : needs) insert_sorted(names, unmet.need->name);
  return names;
}

std::string users_in(const Needs& needs, const Survey& survey) {
  std::vector<std::string> names;
  for (const UnmetNeed& unmet : needs) insert_sorted(names, name_of_file(*unmet.user, survey));
  return first_few(names, 2);
}

/// "libcublas.so.12", or "libcublas.so.12 and 3 more libraries".
std::string headline_list(const std::vector<std::string>& names) {
  if (names.size() <= 2) return first_few(names);
  return cat(names[0], " and ", names.size() - 1, " more libraries");
}

std::string who_needs_what(const Needs& needs, const Survey& survey) {
  const std::vector<std::string> names = libraries_in(needs);
  return cat(first_few(names, 8), names.size() > 1 ? " are" : " is",
             needs[0].need->is_opened_later ? " opened by name, by " : " needed by ",
             users_in(needs, survey), '.');
}

std::string describe_copy(const SurveyedFile& copy, const Survey& survey) {
  if (copy.owner != nullptr) return cat(copy.path_in_package, " of ", copy.owner->title());
  return cat(shown_path(copy.location.text(), survey),
             copy.release.is_known() ? cat(" (", copy.release, ')') : "");
}

std::string help_without_a_package(const LibraryMissing& problem) {
  std::vector<std::string> products;
  for (const UnmetNeed& unmet : problem.needs) {
    const NvidiaLibrary* library = unmet.need->library();
    if (library == nullptr) return "Install it where the dynamic linker finds it.";
    // An add-on such as cuDNN has versions of its own, and not each is built for every CUDA.
    const std::vector<int> version = version_in_name(unmet.need->name);
    const bool is_add_on = library->release == NvidiaLibrary::Release::add_on && !version.empty();
    insert_sorted(products, is_add_on ? cat(library->product, ' ', version[0])
                                      : cat(library->product, " for CUDA ", problem.cuda_major));
  }
  return cat("Install ", first_few(products, 8), ", where the dynamic linker finds it.");
}

Message describe_wrong_build(const LibraryMissing& problem, const Telling& telling) {
  const SurveyedFile& user = *problem.needs[0].user;
  const std::string have =
      problem.framework != nullptr
          ? cat(problem.framework->title(), " for CUDA ", *problem.framework->cuda)
          : cat("the process has loaded CUDA ", *problem.loaded_major);
  return saying(cat(subject_for(user, telling.situation), " is built for CUDA ", problem.cuda_major,
                    ", and ", have),
                {who_needs_what(problem.needs, telling.survey),
                 "The libraries of that CUDA would not make it fit."},
                cat("Install a build of it for CUDA ",
                    problem.loaded_major.value_or(
                        problem.framework != nullptr ? problem.framework->cuda->major : 0),
                    '.'));
}

}  // namespace

Message describe(const LibraryMissing& problem, const Telling& telling) {
  if (problem.framework != nullptr || problem.loaded_major) {
    return describe_wrong_build(problem, telling);
  }
  const Diagnostic& diagnostic = telling.diagnostic;
  const SurveyedFile& user = *problem.needs[0].user;
  const std::vector<std::string> names = libraries_in(problem.needs);
  std::string where = cat("the ", user.in_image ? "image" : "environment", " lacks");
  if (diagnostic.observed) where = names.size() > 1 ? "were not found" : "was not found";
  Message message = saying(
      cat(diagnostic.is_optional ? "an optional part of " : "",
          subject_for(user, telling.situation), " needs ", headline_list(names), ", which ", where),
      {who_needs_what(problem.needs, telling.survey)}, help_without_a_package(problem));
  std::vector<std::string> others;
  for (const UnmetNeed& unmet : problem.needs) {
    for (const SurveyedFile* other : unmet.need->other_majors) {
      insert_sorted(others, cat(other->library_name(),
                                other->owner != nullptr ? " of " + other->owner->title() : ""));
    }
  }
  if (!others.empty()) {
    message.evidence.push_back(cat("There is only ", first_few(others, 2), '.'));
    message.more_help.emplace_back("Or install a build of it for the version that is there.");
  }
  if (diagnostic.severity == Severity::warning && !diagnostic.observed) {
    message.evidence.emplace_back(
        user.in_image ? "It works only where the container runtime mounts the host's CUDA."
                      : kOnlyWithOwnCopy);
  }
  if (user.is_windows) {
    message.more_help.emplace_back(
        "Python ignores PATH for a module's DLLs: give their folder to os.add_dll_directory() "
        "before the import. NVIDIA's wheels for CUDA 13 have them in nvidia/cu13/bin/x86_64.");
  }
  return message;
}

Message describe(const LibraryOutOfReach& problem, const Telling& telling) {
  const std::vector<std::string> names = libraries_in(problem.needs);
  Message message = saying(
      cat(subject_for(*problem.needs[0].user, telling.situation), " needs ", headline_list(names),
          ", which ", names.size() > 1 ? "are" : "is", " installed but not on its search path"),
      {who_needs_what(problem.needs, telling.survey)}, "");
  if (problem.may_load_first != nullptr) {
    message.evidence.emplace_back("It works after an `import torch`, which loads the library.");
  } else if (telling.diagnostic.severity == Severity::warning && !telling.diagnostic.observed) {
    message.evidence.emplace_back(kOnlyWithOwnCopy);
  }
  return message;
}

Message describe(const LibraryMismatch& problem, const Telling& telling) {
  const Survey& survey = telling.survey;
  const auto& [user, need] = problem.needs[0];
  const std::string who = subject_for(*user, telling.situation);
  const std::string_view product = need->library()->product;
  Message message = saying(
      "", {}, cat("Give it the release of ", product, " that it was built with, or a later one."));
  if (!need->copies.empty()) {
    message.evidence.push_back(cat(users_in(problem.needs, survey), " will get ",
                                   describe_copy(*need->copies[0], survey),
                                   need->via ? cat(", found through ", *need->via) : "", '.'));
  }
  if (need->hidden != nullptr) {
    message.evidence.push_back(
        cat("That comes before ", describe_copy(*need->hidden, survey), '.'));
    message.help = cat("Take that copy out of ", *need->via, '.');
  }
  std::vector<std::string> symbols;
  for (const std::string& symbol : problem.symbols) symbols.push_back(readable_symbol(symbol));
  switch (problem.kind) {
    case LibraryMismatch::Kind::lacks_symbols:
      message.headline = cat(who, " gets the wrong release of ", product,
                             need->hidden != nullptr ? cat(" through ", *need->via) : "");
      message.evidence.push_back(cat("That copy lacks ", first_few(symbols, 2), '.'));
      break;
    case LibraryMismatch::Kind::hides_other:
      message.headline = cat(*need->via, " puts another release of ", product,
                             " before the one that ", who, " comes with");
      break;
    case LibraryMismatch::Kind::mixed_release:
      message.headline = cat(product, ' ', user->release, " will load ", need->name,
                             " from release ", need->copies[0]->release);
      message.help = cat("Take all of ", product, " from one release.");
  }
  return message;
}

Message describe(const LibraryUnloadable& problem, const Telling& telling) {
  return saying(
      subject_for(*problem.user, telling.situation) + " cannot be loaded",
      {cat(name_of_file(*problem.user, telling.survey),
           problem.symbol.empty() ? " failed to load" : " lacks " + readable_symbol(problem.symbol),
           '.')},
      "Install it again, in a build for this system and its libraries.");
}

Message describe(const ProgramLibraryMissing& problem, const Telling& telling) {
  std::vector<std::string> names, users;
  for (const Dependency& each : problem.libraries) {
    insert_sorted(names, each.name);
    insert_sorted(users, shown_path(each.needed_by, telling.survey));
  }
  Message message =
      saying(cat(short_path(problem.libraries[0].needed_by, telling.survey), " needs ",
                 headline_list(names), ", which ", names.size() > 1 ? "were" : "was", " not found"),
             {cat(first_few(names, 8), names.size() > 1 ? " are" : " is", " needed by ",
                  first_few(users, 3), '.')},
             cat("Install what is missing, or add its folder to ",
                 ends_with(lower(names[0]), ".dll") ? "PATH." : "LD_LIBRARY_PATH."));
  if (telling.diagnostic.severity != Severity::error) {
    message.evidence.emplace_back(
        "A host program or the other machine may supply it, but its code could not be judged.");
    message.more_help.emplace_back("If it holds no CUDA code, leave it out with --exclude.");
  }
  message.affects = users;
  return message;
}

Message describe(const ProgramLoadsOwnLibcuda& problem, const Telling& /*telling*/) {
  const LibcudaCopy& own = problem.libcuda;
  return saying(own.file.kind == LibcudaFile::Kind::stub
                    ? "the program's rpath leads to the toolkit's stub, so it gets error 34"
                    : "the program's rpath leads to another libcuda than the one examined here",
                {cat("It gets ", own, '.')},
                cat("Link it without ", folder_of(own.file.path),
                    " in its rpath, or take that out with patchelf."));
}

}  // namespace cuprobe
