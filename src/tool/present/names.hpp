// How packages, files, GPUs and drivers are named in a sentence.
#pragma once

#include <string>
#include <string_view>

#include <cuprobe/version.hpp>

#include "tool/base/location.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

/// Relative to the working folder where it lies below that, and otherwise as it is.
std::string shown_path(std::string_view path, std::string_view working_folder);
inline std::string shown_path(std::string_view path, const Survey& survey) {
  return shown_path(path, survey.working_folder);
}

/// A file's path within its package, or else its shown_path().
std::string name_of_file(const Location& location, const Ownership& ownership,
                         const Survey& survey);
inline std::string name_of_file(const SurveyedFile& file, const Survey& survey) {
  return name_of_file(file.location, file, survey);
}

/// For a headline: the name of a file, with no more of its path than fits there.
std::string short_path(std::string_view path, const Survey& survey);

/// "torch 2.16.0", or "ctranslate2 4.9.5 (for faster-whisper)" where the user asked for another.
std::string subject_for(const Distribution& package, const Situation& situation);
/// The same for the package that is answerable for a file. A file of no package goes by its name.
std::string subject_for(const SurveyedFile& file, const Situation& situation);

/// "the T4 and A100".
std::string name_of_gpus(const ColumnList& places, const Columns& columns);
/// "H100", or "H100 with driver 570" where the label alone would not tell two columns apart.
std::string name_of_column(std::size_t place, const Columns& columns);

/// "580" by its release. A Jetson's has no such number, and is "CUDA 12.6".
std::string driver_number(CudaVersion version, Capability gpu);
/// "NVIDIA driver 580", or for a Jetson "a JetPack with CUDA 12.6".
std::string name_of_driver(CudaVersion version, Capability gpu);
/// "this machine has 570", or "the T4 has 535 or 550".
std::string drivers_at_hand(const ColumnList& places, const Situation& situation);

/// A C++ name as its source has it, from either Linux's or Microsoft's encoding.
std::string readable_symbol(const std::string& symbol);

/// With a capital and a full stop.
std::string as_sentence(std::string words);

}  // namespace cuprobe
