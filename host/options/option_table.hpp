// The one table of options. The command line's flags and help, the C++ and Python parameters, the
// model's record and the checkpoint's fingerprint all come from it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/options/option.hpp"

namespace batchsvm {

/// Each entry refers to its field in `settings`.
std::vector<Option> option_table(Settings& settings);

/// Each goes by its Python name, or else by its flag. Throws UsageError for any other name, and as
/// Option::set does.
void set_options(Settings& settings, const NamedOptions& values);

/// Throws UsageError for the first option that is out of range.
void check_ranges(const Settings& settings);

/// Text that differs wherever two settings ask for different fits. It leaves out defaults, so that
/// it stays the same when a later version adds an option.
std::string settings_text(const Settings& settings);

}  // namespace batchsvm
