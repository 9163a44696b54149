#include "operators/sparse_part.hpp"

#include <utility>

#include "operators/long_sums.hpp"

namespace hebbpca {

SparsePart::SparsePart(const SparseDecoder& decoder, Range rows, Index n_entries)
    : decoder_(&decoder), rows_(rows), n_slots_(decoder.width()) {
  // Looking up each entry's slot costs about a sixteenth of clearing and adding up a column's sums.
  if (n_entries < 16 * n_slots_) find_columns_met();
}

void SparsePart::find_columns_met() {
  const Index n = decoder_->width();
  std::vector<std::uint8_t> within(n + 1);
  decoder_->for_each_block(rows_, [&](const CsrBlock& block) {
    for (Index e = 0; e < block.starts[block.rows.count]; ++e) within[block.columns[e]] = 1;
  });
  std::vector<std::int32_t> met, before;
  for (Index j = 0; j <= n; ++j) {
    if (j % group == 0) before.push_back(met.size());
    if (std::exchange(within[j], met.size() - before.back()) == 1) met.push_back(j);
  }
  if (2 * std::ssize(met) > n) return;
  n_slots_ = std::ssize(met);
  columns_met_ = std::move(met);
  met_before_group_ = std::move(before);
  met_within_group_ = std::move(within);
}

void SparsePart::sum(Index width, const AddBlock& add_block) {
  if (sums_.rows() != width) sums_ = Matrix<double>::uninitialized(width, n_slots_ + 1);
  sums_.fill(0);
  LongSums long_sums(sums_.data(), sums_.size(), 64.0 * decoder_->width());
  std::vector<std::int32_t> slots;
  decoder_->for_each_block(rows_, [&](const CsrBlock& block) {
    const Index n_entries = block.starts[block.rows.count];
    long_sums.before(n_entries);
    if (!keeps_all_columns()) {
      slots.resize(n_entries);
      for (Index e = 0; e < n_entries; ++e) slots[e] = slot_of(block.columns[e]);
    }
    add_block(block, {sums_.col_range(0, n_slots_), sums_.col(n_slots_),
                      keeps_all_columns() ? block.columns : slots.data()});
  });
  long_sums.finish();
}

void SparsePart::add_to(Range features, View<double> total) const {
  const auto add = [](const double* from, Index count, double* __restrict to) {
    for (Index i = 0; i < count; ++i) to[i] += from[i];
  };
  const Index width = sums_.rows();
  if (keeps_all_columns())
    return add(sums_.col(features.first), features.count * width, total.data());
  for (Index slot = slot_of(features.first); slot < slot_of(features.end()); ++slot)
    add(sums_.col(slot), width, total.col(columns_met_[slot] - features.first));
}

}  // namespace hebbpca
