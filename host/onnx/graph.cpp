#include "host/onnx/graph.hpp"

#include <fmt/format.h>

namespace batchsvm::onnx_export {
namespace {

// The oldest in which every operator that is used takes doubles: ONNX 1.8's.
constexpr int kOpset = 13;
constexpr int kIrVersion = 7;

void describe(onnx::ValueInfoProto& value, const std::string& name, Type type,
              std::optional<Index> width) {
  value.set_name(name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  tensor.mutable_shape()->add_dim()->set_dim_param("rows");
  if (width) tensor.mutable_shape()->add_dim()->set_dim_value(*width);
}

}  // namespace

Graph::Graph() {
  model_.set_ir_version(kIrVersion);
  model_.set_producer_name("batchsvm");
  auto& operators = *model_.add_opset_import();
  operators.set_domain("");
  operators.set_version(kOpset);
  graph().set_name("svm");
}

std::string Graph::input(const std::string& name, Type type, Index width) {
  describe(*graph().add_input(), name, type, width);
  return name;
}

void Graph::output(const std::string& name, const std::string& value, Type type,
                   std::optional<Index> width) {
  apply("Identity", {value});
  graph().mutable_node(graph().node_size() - 1)->set_output(0, name);
  describe(*graph().add_output(), name, type, width);
}

std::string Graph::apply(const char* operation, std::initializer_list<std::string> inputs,
                         std::initializer_list<std::pair<const char*, std::int64_t>> attributes) {
  std::string result = fmt::format("{}{}", operation, graph().node_size());
  onnx::NodeProto& node = *graph().add_node();
  node.set_op_type(operation);
  for (const std::string& input : inputs) node.add_input(input);
  node.add_output(result);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(value);
  }
  return result;
}

onnx::TensorProto& Graph::tensor(const std::string& name, Type type,
                                 std::initializer_list<Index> shape) {
  onnx::TensorProto& tensor = *graph().add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(type);
  for (const Index length : shape) tensor.add_dims(length);
  return tensor;
}

std::string Graph::constant(const std::string& name, std::span<const double> values,
                            std::initializer_list<Index> shape) {
  tensor(name, onnx::TensorProto::DOUBLE, shape)
      .mutable_double_data()
      ->Add(values.begin(), values.end());
  return name;
}

}  // namespace batchsvm::onnx_export
