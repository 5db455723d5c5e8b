#include "host/report/html.hpp"

#include <fmt/format.h>

namespace batchsvm::report {
namespace {

constexpr std::string_view kStyle = R"css(
body{font:14px/1.4 system-ui,sans-serif;color:#1d2630;background:#f3f5f7;margin:0 auto;
padding:20px;max-width:1440px;overflow-wrap:anywhere}
h1{font-size:22px;margin:0}h2{font-size:15px;margin:0 0 8px}
p{color:#5a6673;margin:6px 0 0}section p{font-size:12px}
main{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(400px,100%),1fr));gap:14px;
margin-top:16px}
section{background:#fff;border:1px solid #dde2e7;border-radius:8px;padding:14px;min-width:0}
section>div{overflow:auto;max-height:640px}
.stack{display:grid;gap:14px;min-width:0}
table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums;font-size:13px}
th,td{padding:3px 6px;text-align:right;border-bottom:1px solid #edf0f3;overflow-wrap:normal}
th{font-weight:500;color:#5a6673}th:first-child{text-align:left}
.names th:first-child,.words td{overflow-wrap:anywhere;min-width:7em}.words td{text-align:left}
.bar{width:40%}.bar i{display:block;height:11px}
div>svg{display:block;width:100%;font-size:11px}text{fill:#5a6673}
.key{display:inline-block;margin-right:12px;font-size:12px}
.key i{display:inline-block;width:10px;height:10px;border-radius:5px;margin-right:4px}
)css";

}  // namespace

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
      html += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      html += letter;
    }
  }
  return html;
}

std::string grouped(long long count) {
  std::string text = std::to_string(count);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

std::string table_row(std::span<const std::string> cells, bool header) {
  std::string html = "<tr>";
  for (const std::string& cell : cells) {
    html +=
        fmt::format("<{0}>{1}</{0}>", header || &cell == cells.data() ? "th" : "td", escaped(cell));
  }
  return html + "</tr>\n";
}

std::string card(std::string_view title, std::string_view html, std::string_view remark) {
  return fmt::format("<section><h2>{}</h2>\n<div>{}</div>{}</section>\n", escaped(title), html,
                     remark.empty() ? "" : "<p>" + escaped(remark) + "</p>");
}

std::string page(std::string_view title, std::string_view subtitle, std::string_view html) {
  return fmt::format(R"html(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1><p>{2}</p>
<main>{3}</main></body></html>
)html",
                     escaped(title), kStyle, escaped(subtitle), html);
}

}  // namespace batchsvm::report
