#include "bindings/python_operator.hpp"

#include "operators/interfaces.hpp"

namespace hebbpca::bindings {
namespace {

Vector numbers_of(const py::object& result, Index count) {
  const Matrix<double> column = returned_matrix(result.attr("reshape")(-1, 1), count, 1);
  return {column.data(), column.data() + count};
}

// Holds a Python object for code that runs without the GIL.
std::shared_ptr<PyObject> shared(py::object object) {
  return {object.release().ptr(), [](PyObject* held_object) {
            const py::gil_scoped_acquire held;
            Py_DECREF(held_object);
          }};
}

// An adapter for the protocol `BlockAlgebra` of _rows/base.py. A block's storage is a Python
// array with a vector in each column, and Python is given slices of it.
class PythonAlgebra : public BlockAlgebra {
 public:
  PythonAlgebra(py::handle object, Index n, Workers& workers)
      : object_(object), n_(n), workers_(workers) {}

  Block allocate(Index cols) override {
    const py::gil_scoped_acquire held;
    return block_of(object_.attr("allocate")(cols), cols);
  }
  void upload(In<double> from, const Block& to) override {
    const py::gil_scoped_acquire held;
    object_.attr("upload")(array_copy(from), slice(to));
  }
  Matrix<double> download(Block from) override {
    const py::gil_scoped_acquire held;
    return returned_matrix(object_.attr("download")(slice(from)), n_, from.cols());
  }
  void copy(const Block& from, const Block& to) override {
    const py::gil_scoped_acquire held;
    object_.attr("copy")(slice(from), slice(to));
  }
  void randomize(const Block& W, Random& random) override {
    const py::gil_scoped_acquire held;
    object_.attr("randomize")(slice(W), random());
  }
  Block hebbian(const Block& W, Precision precision) override {
    const py::gil_scoped_acquire held;
    return block_of(object_.attr("hebbian")(slice(W), precision), W.cols());
  }
  Matrix<double> inner_products(const Block& V, const Block& W) override {
    const py::gil_scoped_acquire held;
    return returned_matrix(object_.attr("inner_products")(slice(V), slice(W)), V.cols(), W.cols());
  }
  void add_combinations(const Block& V, In<double> C, const Block& W, double alpha) override {
    const py::gil_scoped_acquire held;
    object_.attr("add_combinations")(slice(V), array_copy(C), slice(W), alpha);
  }
  Block combinations(const Block& V, In<double> C) override {
    const py::gil_scoped_acquire held;
    return block_of(object_.attr("combinations")(slice(V), array_copy(C)), C.cols());
  }
  void recombine(const Block& V, In<double> C) override {
    copy(combinations(V, C), V.col_range(0, C.cols()));
  }
  void orthonormalize(const Block& W, const Block& V, Random& random) override {
    if (factor(W, V, W)) return;
    // Dependent columns are rare, and the host has the guards for them.
    Matrix<double> on_host = download(W);
    hebbpca::orthonormalize(workers_, on_host, random, download(V));
    upload(on_host, W);
  }
  std::optional<Factors> factor(const Block& W, const Block& V, const Block& Q) override {
    const py::gil_scoped_acquire held;
    const py::object found = object_.attr("factor")(slice(W), slice(V), slice(Q));
    if (found.is_none()) return {};
    const py::tuple parts(found);
    return Factors{returned_matrix(parts[0], V.cols(), W.cols()),
                   returned_matrix(parts[1], W.cols(), W.cols())};
  }
  std::optional<Eigenpairs> eigenpairs(In<double> T) override {
    const py::gil_scoped_acquire held;
    const py::tuple parts(object_.attr("eigenpairs")(array_copy(T)));
    return Eigenpairs{numbers_of(parts[0], T.rows()),
                      returned_matrix(parts[1], T.rows(), T.rows())};
  }

 private:
  static Block block_of(py::object array, Index cols) {
    return {shared(std::move(array)), {0, cols}};
  }

  static py::object slice(const Block& block) {
    const py::handle whole(static_cast<PyObject*>(block.storage.get()));
    return whole[py::make_tuple(py::ellipsis(),
                                py::slice(block.columns.first, block.columns.end(), 1))];
  }

  py::handle object_;  // its operator keeps it alive
  Index n_;
  Workers& workers_;
};

// An adapter for `DeviceMatrix` of _gpu/matrix.py.
class PythonMatrix : public FormedMatrix {
 public:
  PythonMatrix(py::object object, Index n, DeviceCost device)
      : object_(shared(std::move(object))), n_(n), device_(device) {
    // Operands with a relative error u move λ by up to 2uλ, and ‖Sw‖ by up to 2u·tr S·‖w‖.
    const double roundoff = self().attr("roundoff").cast<double>();
    const double trace = self().attr("trace").cast<double>();
    error_along = [=](In<double> w, double energy, double) {
      const double length = norm(w.data(), w.rows());
      if (length == 0) return RoundingError();
      return RoundingError{2 * roundoff * energy / length, 2 * roundoff * trace * length};
    };
  }

  Index n_features() const override { return n_; }
  Capabilities capabilities() override {
    const Cost cost{.latency = device_.step,
                    .read = 8.0 * n_ * n_ / device_.bytes_per_second,
                    .column = 2.0 * n_ * n_ / device_.flops};
    return {.cost = cost, .device = device_, .is_factored = false};
  }
  Matrix<double> hebbian(In<double> W, Precision) override {
    const py::gil_scoped_acquire held;
    return returned_matrix(self().attr("times")(array_copy(W)), n_, W.cols());
  }
  void add_product(In<double> L, In<double> R) override {
    const py::gil_scoped_acquire held;
    self().attr("add_product")(array_copy(L), array_copy(R));
  }
  Spectrum leading(const std::function<Index(const Vector&)>& count) override {
    const py::gil_scoped_acquire held;
    Vector values = numbers_of(self().attr("values")(), n_);
    values.resize(count(values));
    const Index k = std::ssize(values);
    const py::tuple found(self().attr("leading")(k));
    return {returned_matrix(found[0], n_, k), {std::move(values), numbers_of(found[1], k)}};
  }

 private:
  py::handle self() const { return object_.get(); }

  std::shared_ptr<PyObject> object_;
  Index n_;
  DeviceCost device_;
};

// It has the optional interfaces whose attributes the object has.
class PythonOperator : public Operator, Formable, Factored, Device {
 public:
  PythonOperator(const py::object& object, const Workers& workers)
      : object_(object),
        algebra_(py::getattr(object, "algebra", py::none())),
        workers_(workers),
        n_(object.attr("n_features").cast<Index>()),
        capabilities_(object.attr("capabilities")().cast<Capabilities>()),
        n_rows_(capabilities_.gram.value_or(Gram()).side) {
    capabilities_.formable = py::hasattr(object, "scatter") ? this : nullptr;
    capabilities_.factor = capabilities_.gram ? this : nullptr;
    capabilities_.basis_holder = algebra_.is_none() ? nullptr : this;
  }

  Index n_features() const override { return n_; }
  Capabilities capabilities() override { return capabilities_; }

  Matrix<double> hebbian(In<double> W, Precision precision) override {
    const py::gil_scoped_acquire held;
    return returned_matrix(object_.attr("hebbian")(array_copy(W), precision), n_, W.cols());
  }

 private:
  std::unique_ptr<FormedMatrix> form(Precision precision) override {
    const py::gil_scoped_acquire held;
    if (capabilities_.device)
      return std::make_unique<PythonMatrix>(object_.attr("form")(precision), n_,
                                            *capabilities_.device);
    return std::make_unique<StoredScatter>(
        returned_matrix(object_.attr("scatter")(precision), n_, n_), workers_,
        floating_point_bound(capabilities_, precision));
  }
  Matrix<double> gram(Precision precision) override {
    const py::gil_scoped_acquire held;
    return returned_matrix(object_.attr("gram")(precision), n_rows_, n_rows_);
  }
  Matrix<double> combine(In<double> O) override {
    const py::gil_scoped_acquire held;
    return returned_matrix(object_.attr("combine")(array_copy(O)), n_, O.cols());
  }
  std::unique_ptr<BlockAlgebra> block_algebra(Workers& workers) override {
    return std::make_unique<PythonAlgebra>(algebra_, n_, workers);
  }

  py::object object_, algebra_;
  Workers workers_;
  Index n_;
  Capabilities capabilities_;
  Index n_rows_;
};

}  // namespace

std::unique_ptr<Operator> python_operator(const py::object& object, const Workers& workers) {
  return std::make_unique<PythonOperator>(object, workers);
}

}  // namespace hebbpca::bindings
