// The ways out of a long call: Ctrl-C, and Python's exit.
//
// Once Python is finalizing, it kills any daemon thread that asks for the GIL, which aborts the
// process if C++ is on that thread's stack. So just before, such threads get a SystemExit.
#include <chrono>
#include <optional>
#include <thread>

#include "bindings/arrays.hpp"
#include "platform/workers.hpp"

namespace hebbpca::bindings {
namespace {

// The GIL guards both.
int calls_in_flight = 0;
std::optional<std::thread::id> exiting_thread;

void leave_if_python_exits() {
  if (!exiting_thread || *exiting_thread == std::this_thread::get_id()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw py::error_already_set();
}

void send_other_threads_out() {
  // A call meets a checkpoint far sooner than this, unless it waits on the user's own reader.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  exiting_thread = std::this_thread::get_id();
  while (calls_in_flight > 0 && std::chrono::steady_clock::now() < deadline) {
    const py::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

CallInFlight::CallInFlight() {
  leave_if_python_exits();
  ++calls_in_flight;
}

CallInFlight::~CallInFlight() { --calls_in_flight; }

void install_ways_out() {
  set_interrupt_check([] {
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    leave_if_python_exits();
  });
  py::module_::import("atexit").attr("register")(py::cpp_function(send_other_threads_out));
  if (const py::module_ os = py::module_::import("os"); py::hasattr(os, "register_at_fork"))
    os.attr("register_at_fork")(py::arg("after_in_child") =
                                    py::cpp_function([] { calls_in_flight = 0; }));
}

}  // namespace hebbpca::bindings
