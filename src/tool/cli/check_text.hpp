// `check` for people to read.
#pragma once

#include "tool/cli/check_view.hpp"

namespace cuprobe::cli {

/// For a terminal: the culprits, a table of verdicts, and then the reasons that matter.
void say_check(const CheckView& view);

/// The same for a pull request.
void say_markdown(const CheckView& view);

/// `start` stands in place of "error: " and its like.
void say_detail(const Detail& detail, const std::optional<std::string>& start = {});

/// What got worse since a baseline, and the changes in size.
void say_comparison(const CheckView& view);

}  // namespace cuprobe::cli
