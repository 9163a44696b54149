#include "operators/dosages_in_files.hpp"

#include "linalg/blas.hpp"

namespace hebbpca {

Matrix<double> DosageFileOperator::combine(In<double> O) {
  const Index p = O.cols(), tile_rows = std::min<Index>(n_rows_, 16);
  const int n_parts = workers_.threads_for((2.0 * p + 16) * n_rows_ * n_features_, n_rows_ / p);
  return workers_.reduce_arrays(n_parts, n_features_ * p, [&](int part) {
    const Range share = share_of(n_rows_, part, n_parts);
    Matrix<double> H(n_features_, p), tile(n_features_, tile_rows);
    for (Index first = share.first; first < share.end(); first += tile_rows) {
      checkpoint();
      const View<double> Zt = tile.col_range(0, std::min(tile_rows, share.end() - first));
      read(first, 0, Zt.t());
      add_product(Zt, O.row_range(first, Zt.cols()), H);
    }
    return H;
  });
}

Capabilities DosageFileOperator::capabilities_in_memory() const {
  using namespace tuning;
  // pgenlib, and standardizing, take about 3 ns a dosage on Zen 3.
  constexpr double decoding_flops = 100;
  const auto seconds = [&](double flops_a_dosage) {
    return seconds_for_flops(flops_a_dosage * n_rows_ * n_features_, workers_.size());
  };
  return {.cost = {.latency = seconds_per_call + seconds(decoding_flops),
                   .column = seconds(dense_column_flops),
                   .scatter = seconds(dense_scatter_flops * n_features_ + framing_flops)},
          .float32 = Arithmetic()};
}

}  // namespace hebbpca
