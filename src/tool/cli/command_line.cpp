// The options of each command, and their help.
#include "tool/cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <string_view>

#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "tool/cli/output.hpp"
#include "tool/cli/spelling.hpp"
#include "tool/present/page.hpp"

namespace cuprobe::cli {
namespace {

using Run = Exit (*)(const Request&);

struct Example {
  std::string_view command;  ///< Whose help shows it. Empty for the first page.
  const char* line;
  const char* purpose;
};

constexpr Example kExamples[] = {
    {"", "cuprobe doctor", "why CUDA does not work here"},
    {"", "cuprobe check", "whether this environment runs on this GPU"},
    {"", "cuprobe check dist/ --gpu T4,H100", "whether some wheels run on other GPUs"},
    {"", "cuprobe run -- python train.py", "what a program really loads"},
    {"devices", "cuprobe devices --full", "every property of each GPU"},
    {"devices", "cuprobe devices --json > node.json", "save this machine, for check --machine"},
    {"scan", "cuprobe scan libkernels.so", "its targets, and the GPUs that they serve"},
    {"scan", "cuprobe scan --kernels dist/", "the largest kernels"},
    {"check", "cuprobe check", "this environment, on this machine"},
    {"check", "cuprobe check ./app --gpu 'RTX 3090@550'", "a program, on a GPU with a driver"},
    {"check", "cuprobe check dist/ --gpu T4,H100 --require native", "a release, without any JIT"},
    {"doctor", "cuprobe doctor", "this machine, and this environment on it"},
    {"doctor", "cuprobe doctor ./app", "the same for a program"},
    {"run", "cuprobe run -- python train.py", "why it failed, or what took a JIT"},
    {"run", "cuprobe run --require native -- ./benchmark", "fail unless all of its code is native"},
    {"gpus", "cuprobe gpus", "each compute capability, with its products"},
};

std::string examples_for(std::string_view command) {
  Table rows;
  for (const Example& example : kExamples) {
    if (example.command == command) rows.push_back({{example.line}, cat("# ", example.purpose)});
  }
  return "Examples:\n" + to_text(rows, Colours::off, "  ");
}

std::vector<std::string> options_of(const CLI::App& command) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

class Parser {
 public:
  explicit Parser(const std::vector<std::string>& environment) {
    app_.allow_windows_style_options(false);  // A path may start with a slash there too.
    request_.environment = environment;
    app_.set_version_flag("--version", std::string("cuprobe ") + library_version());
    app_.require_subcommand(0, 1);
    app_.footer(examples_for("") +
                "\nWith no command, `devices` runs. CUPROBE_LOG=debug logs to stderr.\n"
                "Exit: 0 done, 1 did not pass, 2 wrong call or bad input, 3 could not tell.");
    add_json(app_);
    add_device_options(app_);
    add_device_options(command("devices", "Name each GPU", run_devices));
    add_scan_options(command("scan", "List the device code in files or a process", run_scan));
    add_check_options(
        command("check", "Say whether a program, a package or this environment runs on some GPUs",
                run_check));
    add_doctor_options(
        command("doctor", "Say why CUDA does not work here, and the fix", run_doctor));
    add_run_options(
        command("run", "Run a command, and say what device code it loaded", run_watched));
    command("gpus", "List the GPUs that --gpu knows", run_gpus);
  }

  Exit run(int argc, char** argv) {
    try {
      app_.parse(take_watched_command(argc, argv), argv);
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
      return Exit::done;
    } catch (const CLI::ExtrasError& error) {
      throw UsageError{about_unknown_word().value_or(error.what()) + " (see --help)"};
    } catch (const CLI::ParseError& error) {
      throw UsageError{std::string(error.what()) + " (see --help)"};
    }
    return run_(request_);
  }

 private:
  CLI::App& command(const char* name, const char* description, Run run) {
    CLI::App& command = *app_.add_subcommand(name, description);
    command.footer(examples_for(name));
    command.callback([this, run] { run_ = run; });
    add_json(command);
    return command;
  }

  std::optional<std::string> about_unknown_word() {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    const std::vector<std::string> words = app_.remaining(true);
    if (words.empty()) return std::nullopt;
    const std::string word = words[0].substr(0, words[0].find('='));
    std::vector<std::string> commands, with_that_option;
    for (const CLI::App* each : app_.get_subcommands(nullptr)) {
      commands.push_back(each->get_name());
      if (includes(options_of(*each), word)) {
        with_that_option.push_back(cat('`', each->get_name(), '`'));
      }
    }
    const auto suggestion = [&](const std::vector<std::string>& known) {
      const auto meant = likeliest_meant(word, known);
      return meant ? cat("; did you mean ", *meant, '?') : "";
    };
    if (!with_that_option.empty()) {
      return cat(word, " is an option of ", first_few(with_that_option),
                 ", and goes after that word");
    }
    if (starts_with(word, "-")) {
      return cat("there is no option ", word,
                 suggestion(options_of(chosen.empty() ? app_ : *chosen[0])));
    }
    if (!chosen.empty()) return cat('`', chosen[0]->get_name(), "` takes no \"", word, '"');
    if (file_status(word)) {
      return cat("a path needs a command, as in: cuprobe check ", shell_word(word));
    }
    return cat("there is no command \"", word, '"', suggestion(commands));
  }

  void add_json(CLI::App& command) {
    command.add_flag("--json", request_.json, "Print one JSON document");
  }

  /// Each use takes one value, so that a path after it stays a path.
  static void add_list(CLI::App& command, const char* name, std::vector<std::string>& values,
                       const char* type, const char* description) {
    const auto add = [&values, name](const std::string& value) {
      if (value.find_first_not_of(",; \t\r\n") == std::string::npos) {
        throw UsageError{std::string(name) + " is empty"};
      }
      values.push_back(value);
    };
    command
        .add_option_function<std::string>(
            name, [](const std::string&) {}, description)
        ->each(add)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->type_name(type);
  }

  /// Decimal, where CLI11 would read "010" as octal.
  static void add_number(CLI::App& command, const std::string& name, std::optional<int>& number,
                         int least, const char* description) {
    const auto read = [&number, name, least](const std::string& text) {
      const bool digits = !text.empty() && text.size() < 10 &&
                          text.find_first_not_of("0123456789") == std::string::npos;
      number = digits ? std::stoi(text) : -1;
      if (number >= least) return;
      throw UsageError{name + " takes a whole number from " + std::to_string(least) + ", not \"" +
                       text + '"'};
    };
    command.add_option_function<std::string>(name, read, description)->type_name("N");
  }

  void add_timeout(CLI::App& command) {
    const auto read = [this](double seconds) {
      constexpr double kDay = 86400;
      if (!(seconds > 0)) throw UsageError{"--timeout takes a positive number of seconds"};
      request_.probe.timeout =
          std::chrono::milliseconds(std::llround(std::ceil(std::min(seconds, kDay) * 1000)));
    };
    const auto usual = std::chrono::duration_cast<std::chrono::seconds>(kDefaultTimeout).count();
    command
        .add_option_function<double>(
            "--timeout", read,
            "How long the driver may take (default " + std::to_string(usual) + ')')
        ->type_name("SECONDS");
  }

  void add_device_options(CLI::App& command) {
    command.add_flag("--full", request_.full, "Print each GPU's whole record");
    add_number(command, "--index", request_.index, 0, "Only the GPU with this CUDA index");
    add_timeout(command);
  }

  void add_input_options(CLI::App& command) {
    Inputs& inputs = request_.inputs;
    command.add_option("PATH", inputs.paths,
                       "Binaries, folders, environments, wheels, tarballs, images, or - for stdin");
    add_number(command, "--pid", inputs.pid, 1, "Every module that this process has loaded");
    command.add_flag("--deps", inputs.dependencies,
                     "Also read every library that a PATH needs, the system's too");
    add_list(command, "--exclude", inputs.excludes, "GLOB",
             "Leave out the files and folders that match");
    command.add_flag("--decode-all", inputs.inspect.decode_all,
                     "Decompress every image: slower, and finds every toolkit");
    command.add_flag("-v,--verbose", request_.verbose, "Leave nothing out to fit a screen");
  }

  void add_scan_options(CLI::App& command) {
    add_input_options(command);
    command.add_flag("--images", request_.listing.images, "List every image");
    command.add_flag("--kernels", request_.listing.kernels, "List the kernels, largest first");
  }

  void add_check_options(CLI::App& command) {
    add_input_options(command);
    CheckOptions& check = request_.check;
    add_list(command, "--gpu", check.gpus, "LIST",
             "sm_90, 9.0, H100 or T4@550 (default: this machine's GPUs)");
    add_list(command, "--driver", check.drivers, "LIST",
             "12.4, 550 or 550.54.14 (default: new enough)");
    add_list(command, "--machine", check.machine_files, "FILE",
             "Saved `devices --json` output, or a folder of it");
    add_list(command, "--require", request_.require, "LIST",
             "native: reject JIT; complete: reject partial and limited");
    command.add_flag("--allow-partial", check.policy.allow_partial,
                     "The code chooses among its own kernels");
    command.add_flag("--allow-no-code", check.allow_no_code,
                     "Pass inputs that hold no device code");
    command
        .add_option("--baseline", check.baseline,
                    "An earlier `check --json`: fail only on what has got worse")
        ->check([](const std::string& path) { return path.empty() ? "it is empty" : ""; })
        ->type_name("FILE");
    command.add_flag("--markdown", request_.markdown, "Print a summary for a pull request");
    command.add_flag("--ask-driver", check.ask_driver,
                     "Have this machine's driver load the code too");
    add_timeout(command);
  }

  void add_doctor_options(CLI::App& command) {
    DoctorOptions& doctor = request_.doctor;
    command.add_option("PATH", request_.inputs.paths,
                       "Also check this environment, package or program");
    command.add_flag("-v,--verbose", request_.verbose, "Give every finding whole");
    command.add_flag("--hide-uuids", doctor.hide_uuids, "Leave the GPUs' UUIDs out of the report");
    command.add_option("--root", doctor.root, "Read /proc, /sys and /dev below this folder")
        ->check(CLI::ExistingDirectory.description(""))
        ->type_name("FOLDER");
    add_timeout(command);
  }

  void add_run_options(CLI::App& command) {
    RunRequest& run = request_.run;
    command.footer("After the options: -- COMMAND... Its exit status becomes ours.\n\n" +
                   examples_for("run"));
    const auto set_output = [&run](const std::string& path) { run.output = path; };
    command
        .add_option_function<std::string>("--output", set_output,
                                          "Write the report here, and not to stderr")
        ->type_name("FILE");
    const auto require = [&run](const std::string& what) {
      if (CLI::detail::to_lower(what) != "native") {
        throw UsageError{"--require takes native here, not \"" + what + '"'};
      }
      run.require_native = true;
    };
    command
        .add_option_function<std::string>(
            "--require", require, "native: exit 1 after a JIT, a failed load or none; 3 if unknown")
        ->type_name("WHAT");
  }

  /// The command of `run` starts after `--`, or at the first word that is no option. CLI11 must not
  /// see it, or it would take its options and split its "[a,b]". Returns how many words are left.
  int take_watched_command(int argc, char** argv) {
    const auto is_option = [&](int at) { return at < argc && argv[at][0] == '-'; };
    int at = 1;
    while (is_option(at)) ++at;
    if (at >= argc || std::string_view(argv[at]) != "run") return argc;
    for (++at; is_option(at); ++at) {
      const std::string_view option = argv[at];
      if (option == "--") break;
      if (option == "--output" || option == "--require") ++at;
    }
    if (at >= argc) return argc;
    request_.run.command.assign(argv + at + (is_option(at) ? 1 : 0), argv + argc);
    return at;
  }

  CLI::App app_{"Names the GPU, and says whether CUDA code runs on it.", "cuprobe"};
  Request request_;
  Run run_ = run_devices;
};

}  // namespace

int run(int argc, char** argv, const std::vector<std::string>& environment) {
  try {
    const Exit exit = Parser(environment).run(argc, argv);
    const bool written = std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    if (written) return static_cast<int>(exit);
    complain("the output could not be written");
  } catch (const UsageError& error) {
    complain(error.message);
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return static_cast<int>(Exit::bad_input);
}

}  // namespace cuprobe::cli
