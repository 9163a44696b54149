#include "bindings/arrays.hpp"

namespace hebbpca::bindings {

void bind_network(py::module_) {}

}  // namespace hebbpca::bindings
