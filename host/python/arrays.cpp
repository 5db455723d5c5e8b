// Matrices from Python's arrays, and synthetic rows as Python's arrays.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "host/api/batchsvm/batchsvm.hpp"
#include "host/python/module.hpp"
#include "kernels/synthetic/synthetic.hpp"

namespace batchsvm::python {
namespace {

using AnyArray = nb::ndarray<nb::ro>;

/// Calls `view` with the values as a span of float or of double.
template <class View>
MatrixView with_values(const AnyArray& values, View view) {
  if (values.dtype() == nb::dtype<float>()) {
    return view(std::span(static_cast<const float*>(values.data()), values.size()));
  }
  if (values.dtype() == nb::dtype<double>()) {
    return view(std::span(static_cast<const double*>(values.data()), values.size()));
  }
  throw InputError("an array on a GPU must be float32 or float64");
}

/// `array` is a NumPy array, or the DLPack capsule of one on a GPU.
Matrix dense(nb::handle array) {
  nb::ndarray<nb::ro, nb::ndim<2>, nb::c_contig> rows;
  if (!nb::try_cast(array, rows, false)) throw InputError("Expected a 2D array in C order");
  const AnyArray values(rows);
  const Memory memory =
      rows.device_type() == nb::device::cpu::value ? Memory::host : Memory::device;
  const auto view = [&](auto span) { return dense_matrix(span, rows.shape(1), memory); };
  return {with_values(values, view), rows.device_id(), {values}};
}

Matrix csr(const AnyArray& values, const Vector<std::int32_t>& indices,
           const Vector<Index>& offsets, Index cols) {
  const auto view = [&](auto span) {
    return csr_matrix(span, span_of(indices), span_of(offsets), cols);
  };
  return {with_values(values, view), 0, {values, AnyArray(indices), AnyArray(offsets)}};
}

ReadSummary summary_of(const Matrix& x) { return x.table ? x.table->summary : ReadSummary(); }

/// What the program's summary says of a table that it trained on.
std::vector<std::string> training_notes(const Matrix& x) {
  const ReadSummary summary = summary_of(x);
  std::vector<std::string> notes;
  for (const auto& [name, reason] : summary.left_out) {
    notes.emplace_back("the column '").append(name).append("' is left out: ").append(reason);
  }
  if (summary.cells_filled > 0) {
    notes.push_back("missing cells, filled: " + std::to_string(summary.cells_filled));
  }
  return notes;
}

/// The arrays are writable: nothing else refers to the buffer.
nb::tuple make_synthetic(const std::string& kind, Index rows, Index cols, std::uint64_t seed,
                         int classes, bool wide, int threads) {
  const Synthetic set{synthetic_kind(kind),
                      rows,
                      cols,
                      seed,
                      classes,
                      wide ? Precision::float64 : Precision::float32};
  validate(set);
  RowBuffer buffer;
  Dataset data;
  {
    const WithoutGil released;
    data = make_rows(set, 0, rows, threads, buffer);
  }
  const nb::capsule owner = owner_of(std::move(buffer));
  const auto array = [&]<class T>(const T* values, Index count) -> nb::object {
    if (values == nullptr) return nb::none();
    return nb::ndarray<nb::numpy, T>(const_cast<T*>(values), {static_cast<std::size_t>(count)},
                                     owner)
        .cast();
  };
  const MatrixView& x = data.x;
  return nb::make_tuple(wide ? array(static_cast<const double*>(x.values), x.nonzeros())
                             : array(static_cast<const float*>(x.values), x.nonzeros()),
                        array(x.indices, x.nonzeros()), array(x.offsets, rows + 1),
                        set.has_targets() ? array(data.targets, rows) : array(data.labels, rows));
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<Matrix>(module, "Matrix")
      .def_static("dense", dense)
      .def_static("csr", csr)
      .def_prop_ro("shape",
                   [](const Matrix& x) { return nb::make_tuple(x.view.rows, x.view.cols); })
      .def_prop_ro("prediction_notes",
                   [](const Matrix& x) { return prediction_notes(summary_of(x)); })
      .def_prop_ro("training_notes", training_notes)
      .def_prop_ro("address",
                   [](const Matrix& x) { return reinterpret_cast<std::uintptr_t>(x.view.values); });
  module.def("make_synthetic", make_synthetic);
}

}  // namespace batchsvm::python
