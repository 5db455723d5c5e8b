// The file that `convert` writes: a data set that can be mapped, with its schema and classes.
//
// After 64 bytes of magic come .npy arrays, each starting at a multiple of 64: a JSON description
// as bytes, the labels or the targets, any weights, any groups, the values and, for CSR, the
// offsets and the indices. Version 1 had no targets, groups or sets of labels.
#pragma once

#include <string_view>

#include "host/data/arrays/array_set.hpp"
#include "host/data/output_file.hpp"

namespace batchsvm {

constexpr std::string_view kConvertedMagic =
    "\x93"
    "BATCHSVM";

/// Keeps only a block of `data` resident at a time, where it is mapped.
void write_converted(const Data& data, OutputFile& file);

ArraySet open_converted(const FileBytes& file);

/// Says that these CSR rows of the file are not needed soon.
void release_rows(const FileBytes& file, const MatrixView& x);

}  // namespace batchsvm
