#include "operators/calls.hpp"

#include <utility>

#include "operators/calls_kernels.hpp"
#include "operators/tiled_gram.hpp"

namespace hebbpca {
namespace {

using tuning::people_per_strip;

// Some columns of W, O and H that the kernels take together. The last is filled up with zeros.
struct Panel {
  Range columns;
  Index width = 0;
};

template <class T>
std::vector<Panel> panels_for(Index n_columns) {
  std::vector<Panel> panels;
  for (Index first = 0; first < n_columns; first = panels.back().columns.end()) {
    const Index left = n_columns - first;
    const Index width = left > narrow_panel<T> ? wide_panel<T> : narrow_panel<T>;
    panels.push_back({{first, std::min(width, left)}, width});
  }
  return panels;
}

// Calls body(the kernels for this width).
template <class T, class Body>
void with_kernels(Index width, Body body) {
  with_active_isa([&](auto isa) {
    if (width == wide_panel<T>) return body(LookupKernels<isa.value, T, wide_panel<T>>());
    body(LookupKernels<isa.value, T, narrow_panel<T>>());
  });
}

}  // namespace

// One read of the calls, in the arithmetic of T. Panels of W, O and H are held transposed, so that
// a person's or a variant's entries lie together.
template <class T>
class CallsOperator::Pass {
 public:
  Pass(CallsOperator& data, Index n_columns)
      : data_(data),
        calls_(data.calls_),
        n_columns_(n_columns),
        panels_(panels_for<T>(n_columns)),
        n_parts_(
            data.workers_.parts_for((8.0 + n_columns) * calls_.n_variants() * calls_.n_people(),
                                    ceil_div(calls_.n_variants(), 32))) {}

  void project(In<double> W, View<T> O) const {
    const std::vector<Matrix<T>> weights = in_panels(W);
    const auto project_tile = [&](Range variants, const CallTile& tile) {
      for (std::size_t i = 0; i < panels_.size(); ++i) {
        const Range columns = panels_[i].columns;
        copy(forward(tile, weights[i]).row_range(0, columns.count).t(),
             O.row_range(variants.first, variants.count).col_range(columns.first, columns.count));
      }
    };
    data_.workers_.run(n_parts_, [&](int part) { for_each_tile(part, project_tile); });
  }

  Matrix<double> combine(In<double> O) const {
    return sum_of_backward([&](Range variants, const CallTile& /*tile*/, std::size_t panel) {
      return transposed<double>(O.row_range(variants.first, variants.count), panels_[panel]);
    });
  }

  Matrix<double> hebbian(In<double> W) const {
    const std::vector<Matrix<T>> weights = in_panels(W);
    return sum_of_backward([&](Range /*variants*/, const CallTile& tile, std::size_t panel) {
      return forward(tile, weights[panel]);
    });
  }

 private:
  template <class To>
  static Matrix<To> transposed(In<double> A, Panel panel) {
    Matrix<To> result(panel.width, round_up(A.rows(), people_per_word));
    copy(A.col_range(panel.columns.first, panel.columns.count).t(),
         result.row_range(0, panel.columns.count).col_range(0, A.rows()));
    return result;
  }

  std::vector<Matrix<T>> in_panels(In<double> W) const {
    std::vector<Matrix<T>> weights;
    weights.reserve(panels_.size());
    for (const Panel panel : panels_) weights.push_back(transposed<T>(W, panel));
    return weights;
  }

  // Calls body(some variants, their calls) for the variants of one part.
  template <class Body>
  void for_each_tile(int part, Body body) const {
    const Range share = share_of(calls_.n_variants(), part, n_parts_);
    Bytes scratch;
    std::vector<std::array<double, 4>> z(calls_.tile_variants());
    for (Index first = share.first; first < share.end(); first += calls_.tile_variants()) {
      const Range variants{first, std::min(calls_.tile_variants(), share.end() - first)};
      for (Index i = 0; i < variants.count; ++i) z[i] = z_of_codes(data_.scales_, first + i);
      body(variants, CallTile{calls_.packed(variants, scratch), z.data(), calls_.n_people()});
      calls_.values_read += variants.count * calls_.n_people();
    }
  }

  // Calls body(the first person, a strip of the tile).
  template <class Body>
  static void for_each_strip(const CallTile& tile, Body body) {
    for (Index first = 0; first < tile.n_people; first += people_per_strip) {
      checkpoint();
      const Index count = std::min(people_per_strip, tile.n_people - first);
      body(first,
           CallTile{tile.calls.col_range(first / 4, ceil_div(count, 4)), tile.z_of_codes, count});
    }
  }

  // O = ZW
  static Matrix<double> forward(const CallTile& tile, const Matrix<T>& W) {
    Matrix<double> O(W.rows(), tile.calls.rows());
    for_each_strip(tile, [&](Index first, const CallTile& strip) {
      with_kernels<T>(W.rows(),
                      [&](auto kernels) { kernels.forward(strip, W.col(first), O.data()); });
    });
    return O;
  }

  // H += ZᵀO. Sums in T last for one tile.
  static void backward(const CallTile& tile, const Matrix<double>& O, Matrix<double>& H) {
    const Index width = O.rows();
    Matrix<T> recent(width, round_up(std::min(people_per_strip, tile.n_people), people_per_word));
    for_each_strip(tile, [&](Index first, const CallTile& strip) {
      with_kernels<T>(width,
                      [&](auto kernels) { kernels.backward(strip, O.data(), recent.data()); });
      double* const total = H.col(first);
      T* const part = recent.data();
      for (Index i = 0; i < width * strip.n_people; ++i) total[i] += std::exchange(part[i], 0);
    });
  }

  // ZᵀO, where outputs(some variants, their calls, a panel's number) gives that part of O.
  template <class Outputs>
  Matrix<double> sum_of_backward(Outputs outputs) const {
    const Index n_people = calls_.n_people();
    const auto sums_of = [&](int part) {
      std::vector<Matrix<double>> sums;
      sums.reserve(panels_.size());
      for (const Panel panel : panels_) sums.emplace_back(panel.width, n_people);
      for_each_tile(part, [&](Range variants, const CallTile& tile) {
        for (std::size_t i = 0; i < panels_.size(); ++i)
          backward(tile, outputs(variants, tile, i), sums[i]);
      });
      return sums;
    };
    const auto add = [](auto& total, const auto& addend, Range people) {
      for (std::size_t i = 0; i < total.size(); ++i)
        std::transform(addend[i].col(people.first), addend[i].col(people.end()),
                       total[i].col(people.first), total[i].col(people.first), std::plus());
    };
    const std::vector<Matrix<double>> sums =
        data_.workers_.reduce(n_parts_, sums_of, n_people, 16.0 * n_people * n_columns_, add);
    auto H = Matrix<double>::uninitialized(n_people, n_columns_);
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      const Range columns = panels_[i].columns;
      copy(sums[i].row_range(0, columns.count).t(), H.col_range(columns.first, columns.count));
    }
    return H;
  }

  CallsOperator& data_;
  const Calls& calls_;
  Index n_columns_;
  std::vector<Panel> panels_;
  int n_parts_;
};

Matrix<double> CallsOperator::hebbian(In<double> W, Precision precision) {
  if (precision == Precision::float32) return Pass<float>(*this, W.cols()).hebbian(W);
  return Pass<double>(*this, W.cols()).hebbian(W);
}

template <class T>
View<T> CallsOperator::tile_of_z(Range variants, Range people, T* memory) const {
  const auto Z = View<T>::row_major(memory, variants.count, people.count);
  calls_.decode(variants, people, scales_, Z);
  return Z;
}

void CallsOperator::read(Index first_row, Index first_col, View<double> tile) const {
  calls_.decode({first_row, tile.rows()}, {first_col, tile.cols()}, scales_, tile);
}

Matrix<double> CallsOperator::gram(Precision precision) {
  const auto of_transpose = [&](Range people, Range variants, auto* memory) {
    return tile_of_z(variants, people, memory).t();
  };
  return tiled_gram(precision, workers_, n_features_, n_rows_, of_transpose);
}

Matrix<double> CallsOperator::scatter(Precision precision) {
  const auto of_z = [&](Range variants, Range people, auto* memory) {
    return tile_of_z(variants, people, memory);
  };
  return tiled_gram(precision, workers_, n_rows_, n_features_, of_z);
}

Matrix<double> CallsOperator::combine(In<double> O) {
  return Pass<double>(*this, O.cols()).combine(O);
}

void CallsOperator::project(In<double> W, View<float> O) {
  Pass<float>(*this, W.cols()).project(W, O);
}

void CallsOperator::project(In<double> W, View<double> O) {
  Pass<double>(*this, W.cols()).project(W, O);
}

Capabilities CallsOperator::capabilities_in_memory() const {
  using namespace tuning;
  const auto seconds = [&](double flops_a_variant) {
    return seconds_for_flops(flops_a_variant * n_rows_, workers_.size());
  };
  const auto square = [&](Index side) {
    return seconds((dense_scatter_flops * side + framing_flops) * n_features_);
  };
  const double lookups = n_features_ + people_per_table;
  const double column = seconds(call_column_flops * lookups);
  Capabilities declared{.cost = {.latency = seconds_per_call + seconds(call_flops * lookups),
                                 .read = column * narrow_panel<double>,  // none is narrower
                                 .column = column,
                                 .scatter = square(n_features_)},
                        .float32 = Arithmetic()};
  // Forming the Gram matrix would reread the whole file for each block of people.
  if (calls_.bytes_from_files() == 0) declared.gram = Gram{n_rows_, square(n_rows_)};
  return declared;
}

}  // namespace hebbpca
