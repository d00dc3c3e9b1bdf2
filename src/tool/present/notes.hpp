// The sentences on what was met and assumed, which are no findings.
#pragma once

#include <string>
#include <vector>

#include <cuprobe/inputs.hpp>
#include <cuprobe/inspect.hpp>

#include "tool/facts/fleet.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

/// On the images, the exclusions and the data files of some inputs.
std::vector<std::string> notes_on(const Remarks& remarks,
                                  const std::vector<std::string>& compilers_of_unknown_version);

/// On the machines that gave no GPU, and on other text in a file of saved machines.
std::vector<std::string> notes_on(const Fleet& fleet);

/// On what a check assumed, or could not look at.
std::vector<std::string> notes_on(const Situation& situation);

std::string note_on(const Dependency& not_found);

}  // namespace cuprobe
