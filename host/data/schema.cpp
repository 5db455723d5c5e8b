#include "host/data/schema.hpp"

#include <tuple>

#include "host/data/tables/vocabulary.hpp"

namespace batchsvm {
namespace {

std::string name_within(const Column& column, Index feature) {
  if (column.vocabulary) return column.name + ": " + column.vocabulary->text(feature);
  if (!column.categorical) return column.name;
  const std::string& category = column.categories[feature];
  return column.name + "=" + (category.empty() ? "(missing)" : category);
}

}  // namespace

ColumnKind Column::kind() const {
  if (vocabulary) return ColumnKind::text;
  if (categorical) return ColumnKind::category;
  return dates ? ColumnKind::date : ColumnKind::number;
}

Index Column::features() const {
  if (vocabulary) return vocabulary->size();
  return categorical ? std::ssize(categories) : 1;
}

bool Column::operator==(const Column& other) const {
  const auto fields = [](const Column& c) {
    return std::tie(c.name, c.position, c.categorical, c.categories, c.fill, c.dates);
  };
  return fields(*this) == fields(other) && kind() == other.kind() &&
         (vocabulary == other.vocabulary || *vocabulary == *other.vocabulary);
}

Schema array_schema(Index features, const std::vector<std::string>& names) {
  Schema schema{.features = features, .header = !names.empty(), .width = features};
  for (const std::string& name : names) {
    schema.columns.push_back({.name = name, .position = std::ssize(schema.columns)});
  }
  return schema;
}

std::string feature_name(const Schema& schema, Index feature) {
  for (const Column& column : schema.columns) {
    if (feature < column.features()) return name_within(column, feature);
    feature -= column.features();
  }
  return "feature " + std::to_string(feature + schema.index_base);
}

std::vector<std::string> feature_names(const Schema& schema) {
  std::vector<std::string> names;
  for (const Column& column : schema.columns) {
    for (Index i = 0; i < column.features(); ++i) names.push_back(name_within(column, i));
  }
  for (Index i = std::ssize(names); i < schema.features; ++i) {
    names.push_back(feature_name(schema, i));
  }
  return names;
}

}  // namespace batchsvm
