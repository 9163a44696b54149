#include "rows/sparse_rows.hpp"

#include <utility>

namespace hebbpca {

SparseRows::SparseRows(const CsrMatrix& matrix, RowWeights row_weights, Workers& workers)
    : X(matrix), weights(row_weights) {
  X.check_starts();
  const int n_parts = summing_parts(workers, X.cols);
  densities_ = workers.reduce_arrays(n_parts, X.cols, [&](int part) {
    Vector own(X.cols);
    for_each_block_of(X, X.share_of_rows(part, n_parts), 0, [&](const CsrBlock& block) {
      X.check_columns(block.rows);
      for (Index i = 0; i < block.rows.count; ++i) {
        const double w = weights[block.rows.first + i];
        for (Index e = block.starts[i]; e < block.starts[i + 1]; ++e) own[block.columns[e]] += w;
      }
    });
    return own;
  });

  if (const double weight = weights.sum({0, X.rows}); weight > 0)
    for (double& density : densities_) density /= weight;
  for (Index i = 0; i < X.rows; ++i) pairs_ += std::pow(X.starts[i + 1] - X.starts[i], 2);
}

// One thread's room for turning a block of stored entries into one of decoded entries.
class SparseDecoder::Rewriter {
 public:
  explicit Rewriter(const SparseDecoder& decoder)
      : decoder_(decoder), n_full_(std::ssize(decoder.full_columns_)), repeats_(decoder.width()) {}

  CsrBlock rewrite(const CsrBlock& stored) {
    const Index room = stored.starts[stored.rows.count] + n_full_ * stored.rows.count;
    starts_.resize(stored.rows.count + 1);
    columns_.resize(room);
    values_.resize(room);
    with_steps_of(decoder_.decoding_, [&](auto fills, auto clips) {
      for (Index i = 0; i < stored.rows.count; ++i) {
        Range row = choose(stored, i, starts_[i]);
        if constexpr (fills.value || clips.value) row = add_up_repeats(row);
        // Only a full column's entry is measured from the centre, if no value is changed.
        const Index end = fills.value || clips.value ? row.end() : row.first + n_full_;
        for (Index e = row.first; e < end; ++e) {
          const Index j = columns_[e];
          values_[e] = decoded<fills.value, clips.value>(decoder_.decoding_, j, values_[e]) -
                       decoder_.origin_[j];
        }
        starts_[i + 1] = row.end();
      }
    });
    return {stored.rows, starts_.data(), columns_.data(), values_.data()};
  }

 private:
  // Writes row i's entries in the chosen columns from `first` on, the full columns' first.
  Range choose(const CsrBlock& stored, Index i, Index first) {
    std::ranges::copy(decoder_.full_columns_, columns_.begin() + first);
    std::fill_n(values_.begin() + first, n_full_, 0.0);
    const bool all_are_chosen = decoder_.chosen_as_.empty();
    Index end = first + n_full_;
    for (Index e = stored.starts[i], last = stored.starts[i + 1]; e < last; ++e) {
      const Index j = all_are_chosen ? stored.columns[e] : decoder_.chosen_as_[stored.columns[e]];
      if (j < 0) continue;
      // Whether a column is full cannot be predicted, so there is no branch on it.
      const Index slot = decoder_.slot_of_[j], is_full = slot >= 0;
      columns_[end] = j;
      values_[end] = 0;
      values_[end + is_full * (first + slot - end)] += stored.values[e];
      end += 1 - is_full;
    }
    return {first, end - first};
  }

  Range add_up_repeats(Range row) {
    const Index first = row.first + n_full_;  // the full columns' are added up already
    return {row.first, n_full_ + repeats_.add_up(columns_.data() + first, values_.data() + first,
                                                 row.count - n_full_)};
  }

  const SparseDecoder& decoder_;
  Index n_full_;
  RepeatAdder repeats_;
  std::vector<Index> starts_;
  std::vector<std::int32_t> columns_;
  Vector values_;
};

SparseDecoder::SparseDecoder(const SparseRows& rows, const Decoding& decoding, Vector centre,
                             bool has_full_columns)
    : rows_(rows),
      decoding_(decoding),
      origin_(centre.size()),
      offset_(std::move(centre)),
      chosen_as_(decoding.columns.empty() ? 0 : rows.X.cols, -1),
      slot_of_(offset_.size(), -1) {
  for (Index j = 0; j < width(); ++j) {
    const Index stored = decoding.columns.empty() ? j : decoding.columns[j];
    if (!chosen_as_.empty()) chosen_as_[stored] = j;
    if (has_full_columns && rows.is_full(stored)) {
      slot_of_[j] = full_columns_.size();
      full_columns_.push_back(j);
      origin_[j] = offset_[j];
    } else if (decoding.clips()) {
      origin_[j] = decoded<false, true>(decoding, j, 0);
    }
    offset_[j] -= origin_[j];
  }
}

void SparseDecoder::for_each_block(Range rows, const BlockVisitor& visit) const {
  if (full_columns_.empty() && chosen_as_.empty() && !decoding_.changes_values())
    return for_each_block_of(rows_.X, rows, 0, visit);
  Rewriter rewriter(*this);
  for_each_block_of(rows_.X, rows, std::ssize(full_columns_),
                    [&](const CsrBlock& stored) { visit(rewriter.rewrite(stored)); });
}

}  // namespace hebbpca
