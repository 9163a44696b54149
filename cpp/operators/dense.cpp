#include "operators/dense.hpp"

#include "linalg/blas.hpp"
#include "operators/column_kernels.hpp"
#include "operators/tiled_gram.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {

Cost DenseSource::cost() const {
  const double elements = 1.0 * n_rows_ * n_features_;
  const int threads = workers_.size();
  const bool in_place = X_.has_rows_of<float>() || X_.has_rows_of<double>();
  const double casting = in_place ? 0 : is_column_major() ? 16 : 4;  // as flops an element
  return {.latency = 2e-5 + seconds_for_flops(casting * elements, threads),
          .read = seconds_for_bytes(elements * X_.element_size, threads),
          .column = seconds_for_flops(5.2 * elements, threads),
          .scatter = seconds_for_flops(elements * (1.1 * n_features_ + 32), threads)};
}

double DenseSource::gram_cost() const {
  return seconds_for_flops((1.1 * n_rows_ + 32) * n_rows_ * n_features_, workers_.size());
}

// Enough rows to use whole cache lines and spread the overheads; few enough to stay in cache.
Index DenseSource::strip_rows(Index width) const {
  const Index row_bytes = width * std::max<Index>(X_.element_size, 4);
  const Index wanted = is_column_major() ? 384 / std::min<Index>(X_.element_size, 8)
                                         : round_up((32 << 10) / row_bytes + 1, thin_tile_rows);
  return std::clamp<Index>((16 << 20) / row_bytes, 1, std::min<Index>(wanted, 192));
}

// Sums about a row of the data itself are small, and exactly 0 in a constant column.
template <class Raw>
Moments DenseSource::moments_of(Range rows) const {
  const Index n = n_features_, strip = strip_rows(n), chunk_rows = round_up(384, strip);
  Moments total = Moments::none(n);
  Matrix<Raw> scratch;
  for (Index start = rows.first; start < rows.end(); start += chunk_rows) {
    const Range chunk{start, std::min(chunk_rows, rows.end() - start)};
    const Raw* anchor = rows_of(X_.tile({heaviest_row(chunk), 1}, {0, n}), scratch).data();
    const Vector shift(anchor, anchor + n);
    Moments sums = Moments::none(n);
    for (Index first = chunk.first; first < chunk.end(); first += strip) {
      checkpoint();
      const Range tile{first, std::min(strip, chunk.end() - first)};
      with_active_isa([&](auto isa) {
        ColumnKernels<isa.value, Raw>::accumulate(
            rows_of(X_.tile(tile, {0, n}), scratch), weights_ ? weights_ + first : nullptr,
            shift.data(), sums, X_.memory_of({tile.end(), strip}));
      });
    }
    sums.rows = chunk.count;
    for (Index row = chunk.first; row < chunk.end(); ++row) sums.weight += weight(row);
    sums.unshift(shift);
    total.merge(sums);
  }
  return total;
}

Moments DenseSource::moments() {
  const int n_parts = workers_.parts_for(8.0 * n_rows_ * n_features_, n_rows_ / 32);
  std::vector<Moments> parts(n_parts);
  workers_.run(n_parts, [&](int part) {
    const Range rows = share_of(n_rows_, part, n_parts);
    parts[part] = X_.fits_float32() ? moments_of<float>(rows) : moments_of<double>(rows);
  });
  for (int part = 1; part < n_parts; ++part) parts[0].merge(parts[part]);
  return std::move(parts[0]);
}

template <class T>
void DenseSource::read_as(const Frame& frame, Index first_row, Index first_col,
                          View<T> tile) const {
  // Column-major data are turned in patches that stay in cache.
  const Index width = is_column_major() ? std::min<Index>(tile.cols(), 256) : tile.cols();
  const auto through = [&]<class Raw>(Matrix<Raw> scratch) {
    for (Index j = 0; j < tile.cols(); j += width) {
      const Range cols{first_col + j, std::min(width, tile.cols() - j)};
      for (Index first = 0, strip = strip_rows(width); first < tile.rows(); first += strip) {
        const Range rows{first_row + first, std::min(strip, tile.rows() - first)};
        const View<const Raw> raw = rows_of(X_.tile(rows, cols), scratch);
        with_active_isa([&](auto isa) {
          for (Index i = 0; i < rows.count; ++i)
            ColumnKernels<isa.value, Raw>::standardize(
                raw.row(i), &frame.centre[cols.first], &frame.gain[cols.first],
                root_weight(rows.first + i), tile.row(first + i) + j, cols.count);
        });
      }
    }
  };
  X_.fits_float32() ? through(Matrix<float>()) : through(Matrix<double>());
}

template void DenseSource::read_as(const Frame&, Index, Index, View<float>) const;
template void DenseSource::read_as(const Frame&, Index, Index, View<double>) const;

void DenseSource::read(const Frame& frame, Index first_row, Index first_col,
                       View<double> tile) const {
  read_as(frame, first_row, first_col, tile);
}

template <class T>
Matrix<double> DenseSource::gram_as(const Frame& frame, bool of_rows) {
  const auto tile_of_z = [&](Range rows, Range cols, T* memory) {
    const auto tile = View<T>::row_major(memory, rows.count, cols.count);
    read_as(frame, rows.first, cols.first, tile);
    return tile;
  };
  if (!of_rows) return tiled_gram<T>(workers_, n_rows_, n_features_, tile_of_z);
  return tiled_gram<T>(workers_, n_features_, n_rows_, [&](Range cols, Range rows, T* memory) {
    return tile_of_z(rows, cols, memory).t();
  });
}

Matrix<double> DenseSource::scatter(const Frame& frame, Precision precision) {
  return precision == Precision::float32 ? gram_as<float>(frame, false)
                                         : gram_as<double>(frame, false);
}

Matrix<double> DenseSource::gram(const Frame& frame, Precision precision) {
  return precision == Precision::float32 ? gram_as<float>(frame, true)
                                         : gram_as<double>(frame, true);
}

Matrix<double> DenseSource::combine(const Frame& frame, In<double> O) {
  constexpr Index side = 384;
  auto H = Matrix<double>::uninitialized(n_features_, O.cols());
  workers_.split(n_features_, (2.0 * O.cols() + 16) * n_rows_ * n_features_, [&](Range cols) {
    auto memory = Matrix<double>::uninitialized(side, side);
    for (Index j = cols.first; j < cols.end(); j += side)
      for (Index i = 0; i < n_rows_; i += side) {
        checkpoint();
        const auto Z = View<double>::row_major(memory.data(), std::min(side, n_rows_ - i),
                                               std::min(side, cols.end() - j));
        read_as(frame, i, j, Z);
        multiply(Z.t(), O.row_range(i, Z.rows()), H.row_range(j, Z.cols()), 1, i > 0 ? 1 : 0);
      }
  });
  return H;
}

}  // namespace hebbpca
