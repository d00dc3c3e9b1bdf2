// The command, but for its parser and its main().
#include "tool/cli/check_table.cpp"
#include "tool/cli/check_text.cpp"
#include "tool/cli/check_view.cpp"
#include "tool/cli/commands.cpp"
#include "tool/cli/file_details.cpp"
#include "tool/cli/output.cpp"
#include "tool/cli/report_file.cpp"
#include "tool/cli/scan.cpp"
