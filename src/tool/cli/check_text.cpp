// A CheckView as text, and as Markdown.
#include <cctype>

#include "tool/cli/check_view.hpp"

namespace cuprobe::cli {
namespace {

void say_wrapped(std::string start, std::string_view text) {
  constexpr std::size_t kWidth = 140;
  for (std::size_t end = text.rfind(' ', kWidth); text.size() > kWidth && end < text.size();
       end = text.rfind(' ', kWidth)) {
    say(start + std::string(text.substr(0, end)));
    text.remove_prefix(end + 1);
    start.assign(start.size(), ' ');
  }
  say(start + std::string(text));
}

/// What a line starts with, by how much it matters.
Cell label_of(const Detail& detail) {
  if (detail.concern == Concern::rejected) return {"error: ", Colour::bad};
  if (detail.concern == Concern::undecided) return {"unknown: ", Colour::warning};
  if (detail.concern == Concern::jit) return {"warning: ", Colour::warning};
  return {detail.concern == Concern::specialised ? "note: " : ""};
}

void say_detail(const Detail& detail, const Cell& label) {
  say(paint(label.text, label.colour) + detail.text +
      (detail.id.empty() ? "" : " [" + detail.id + ']'));
  if (!detail.evidence.empty()) say("  evidence: " + detail.evidence);
  for (const std::string& fix : detail.fixes) say_wrapped("  fix: ", fix);
  if (detail.command) say("  run: " + *detail.command);
  if (const auto& flags = detail.flags) {
    say("  add: " + flags->nvcc + "  |  CMAKE_CUDA_ARCHITECTURES " + flags->cmake +
        "  |  TORCH_CUDA_ARCH_LIST " + flags->torch);
  }
  for (const std::string& kernel : detail.kernels) say("  missing: " + kernel);
  if (!detail.also.empty()) say("  likewise: " + listed(detail.also, " and "));
}

bool is_word(const std::string& text, std::size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

/// A name from a file must not become a link, an image, a mention, HTML or another cell.
std::string escaped(const std::string& text) {
  constexpr std::string_view kMarkup = "\\`*[]|~#$!";
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool is_emphasis = c == '_' && !(is_word(text, i - 1) && is_word(text, i + 1));
    const bool starts_link = text.compare(i, 3, "://") == 0 ||
                             (c == '.' && i >= 3 && text.compare(i - 3, 3, "www") == 0);
    const bool starts_list = i == 0 && (text.rfind("- ", 0) == 0 || text.rfind("+ ", 0) == 0);
    if (c == '<') {
      out += "&lt;";
    } else if (c == '>') {
      out += "&gt;";
    } else if (c == '&') {
      out += "&amp;";
    } else if (c == '@') {
      out += "@&#8203;";  // A backslash does not stop a mention, and a zero-width space does.
    } else {
      if (is_emphasis || starts_link || starts_list || kMarkup.find(c) < kMarkup.size())
        out += '\\';
      out += c;
    }
  }
  return out;
}

void say_markdown_table(const std::vector<Row>& rows) {
  if (rows.empty()) return;
  say("");
  for (const Row& row : rows) {
    std::string line = "|";
    for (std::size_t i = 0; i < rows[0].size(); ++i) {
      const Cell cell = i < row.size() ? row[i] : Cell();
      const char* emphasis = cell.colour == Colour::bad ? "**" : "";
      line.append(" ").append(emphasis).append(escaped(cell.text)).append(emphasis).append(" |");
    }
    say(line);
    if (&row == rows.data()) say('|' + listed(std::vector<std::string>(row.size(), "---|"), ""));
  }
}

void say_markdown_detail(const Detail& detail, const std::string& start) {
  say(start + escaped(detail.text) + (detail.id.empty() ? "" : " `" + detail.id + '`'));
  if (!detail.evidence.empty()) say("  - Evidence: " + escaped(detail.evidence));
  for (const std::string& fix : detail.fixes) say("  - Fix: " + escaped(fix));
  if (detail.command) say("  - Run: " + escaped(*detail.command));
  if (const auto& flags = detail.flags) {
    say("  - Add `" + flags->nvcc + "`, `" + flags->cmake +
        "` to `CMAKE_CUDA_ARCHITECTURES`, or `" + flags->torch + "` to `TORCH_CUDA_ARCH_LIST`.");
  }
  for (const std::string& kernel : detail.kernels) say("  - Missing: " + escaped(kernel));
  if (!detail.also.empty()) say("  - Likewise: " + escaped(listed(detail.also, " and ")));
}

}  // namespace

void say_text(const CheckView& view) {
  const Cell& conclusion = view.conclusion;
  say_detail(view.answer, conclusion.text.empty()
                              ? label_of(view.answer)
                              : Cell(conclusion.text + ": ", conclusion.colour));
  for (const std::string& line : view.regressions) say(paint("worse: ", Colour::bad) + line + '.');
  for (const Detail& detail : view.details) say_detail(detail, label_of(detail));
  if (!view.table.empty()) {
    say("");
    if (!view.place.empty()) say("In " + view.place.substr(0, view.place.size() - 1) + ':');
    say_table(view.table);
    say("");
  }
  if (!view.sizes.empty()) say_table(view.sizes, "", 1);
  for (const std::string& note : view.notes) say(note);
}

void say_markdown(const CheckView& view, const std::vector<Error>& errors) {
  say("### cuprobe: " + view.conclusion.text + '\n');
  say_markdown_detail(view.answer, "- ");
  for (const Error& error : errors) say("- **Could not be read:** " + escaped(to_string(error)));
  for (const std::string& line : view.regressions) say("- **Worse:** " + escaped(line));
  for (const Detail& detail : view.details)
    say_markdown_detail(detail, "- " + label_of(detail).text);
  if (!view.place.empty()) say("\nIn " + escaped(view.place) + ':');
  say_markdown_table(view.table);
  say_markdown_table(view.sizes);
  say("");
  for (const std::string& note : view.notes) say("- " + escaped(note));
}

}  // namespace cuprobe::cli
