// The command, but for its parser and its main().
#include "tool/cli/commands.cpp"
#include "tool/cli/output.cpp"
#include "tool/cli/report_file.cpp"
#include "tool/cli/spelling.cpp"
