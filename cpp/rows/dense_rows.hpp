// Rows that decode to dense tiles. A new kind of data implements this, and gets every product.
#pragma once

#include <stdexcept>

#include "rows/decoding.hpp"
#include "rows/stored_array.hpp"

namespace hebbpca {

// What the tiling and the cost model need to know of stored rows.
struct DenseLayout {
  Index rows = 0, cols = 0;
  double element_bytes = 8;
  bool fits_float32 = false;     // every value is exact in float32
  bool is_in_place = false;      // tiles need no decoding
  bool is_column_major = false;  // a column's values lie closer together than a row's
  bool offers_columns = false;   // and `columns` gives them without turning them
  bool holds_bytes = false;      // every value is an integer from −128 to 255
};

class DenseRows {
 public:
  explicit DenseRows(const DenseLayout& stored) : layout(stored) {}
  virtual ~DenseRows() = default;

  // The values at (rows, cols) as contiguous rows, where they lie or decoded into `scratch`.
  // Several threads call at once. Floats are asked for only if the values fit them.
  virtual In<float> tile(Range rows, Range cols, Matrix<float>& scratch) const = 0;
  virtual In<double> tile(Range rows, Range cols, Matrix<double>& scratch) const = 0;

  // The transpose of that tile, as contiguous rows. It is asked only if the layout offers it.
  virtual In<float> columns(Range, Range, Matrix<float>&) const { throw no_columns(); }
  virtual In<double> columns(Range, Range, Matrix<double>&) const { throw no_columns(); }

  // All the values where they lie, if they are unsigned bytes. Otherwise it has no rows.
  virtual In<std::uint8_t> bytes() const { return {}; }

  // The memory that `tile` or `columns` will read, if it is worth fetching ahead.
  virtual Upcoming memory_of(Range /*rows*/) const { return {}; }
  virtual Upcoming memory_of_columns(Range /*rows*/, Range /*cols*/) const { return {}; }

  const DenseLayout layout;

 private:
  static std::logic_error no_columns() { return std::logic_error("no columns are offered"); }
};

// An array of any type, byte order and strides.
class ArrayRows : public DenseRows {
 public:
  explicit ArrayRows(const StoredArray& X);

  In<float> tile(Range rows, Range cols, Matrix<float>& scratch) const override;
  In<double> tile(Range rows, Range cols, Matrix<double>& scratch) const override;
  In<float> columns(Range rows, Range cols, Matrix<float>& scratch) const override;
  In<double> columns(Range rows, Range cols, Matrix<double>& scratch) const override;
  In<std::uint8_t> bytes() const override;
  Upcoming memory_of(Range rows) const override { return X_.memory_of(rows); }
  Upcoming memory_of_columns(Range rows, Range cols) const override;

 private:
  StoredArray X_;
};

// The columns of `rows` that a decoding chooses. It shares `rows`, and copies nothing.
std::shared_ptr<const DenseRows> chosen_columns(std::shared_ptr<const DenseRows> rows,
                                                const Decoding& decoding);

// Some of the rows, in a time that does not grow with the number of columns. It shares `whole`.
std::shared_ptr<DenseRows> row_range(std::shared_ptr<const DenseRows> whole, Range rows);

}  // namespace hebbpca
