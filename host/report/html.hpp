// Pieces of HTML. Arguments are plain text, which is escaped, unless they are named `html`.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace batchsvm::report {

std::string escaped(std::string_view text);

/// Such as "1,234,567".
std::string grouped(long long count);

/// The first cell heads the row; in a `header` row, each cell heads a column.
std::string table_row(std::span<const std::string> cells, bool header = false);

/// One card of the page. An empty `remark` is left out.
std::string card(std::string_view title, std::string_view html, std::string_view remark = {});

std::string page(std::string_view title, std::string_view subtitle, std::string_view html);

}  // namespace batchsvm::report
