#include "linalg/matrix.hpp"
