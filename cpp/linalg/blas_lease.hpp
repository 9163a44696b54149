#pragma once

namespace hebbpca {

// Held during each call into the library. OpenBLAS maps a buffer for each call in flight, keeps
// it for later ones, and ends the process if it cannot get one. A lease throws std::bad_alloc
// first, and keeps the calls in flight within the number of buffers that OpenBLAS has slots for.
class BlasLease {
 public:
  explicit BlasLease(double flops);
  BlasLease(const BlasLease&) = delete;
  BlasLease& operator=(const BlasLease&) = delete;
  ~BlasLease();

 private:
  int place_;
  bool uses_buffer_;
};

}  // namespace hebbpca
