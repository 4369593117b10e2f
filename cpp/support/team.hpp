// The threads that one job may use, and the flag that stops it.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <stdexcept>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace lsirm {

struct Stopped : std::runtime_error {
  Stopped() : std::runtime_error("the computation was stopped") {}
};

struct Team {
  int threads = 1;
  std::shared_ptr<std::atomic<bool>> stop = std::make_shared<std::atomic<bool>>(false);

  void throw_if_stopped() const {
    if (stop->load(std::memory_order_relaxed)) throw Stopped();
  }

  // Calls work(task, thread) for every task. Results must not depend on which thread ran what.
  template <class Work>
  void for_each(int tasks, const Work& work) const {
#ifdef _OPENMP
    if (threads > 1 && tasks > 1) {
      std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(std::min(threads, tasks))
      for (int task = 0; task < tasks; ++task) {
        try {
          throw_if_stopped();
          work(task, omp_get_thread_num());
        } catch (...) {
#pragma omp critical
          failure = std::current_exception();
        }
      }
      if (failure) std::rethrow_exception(failure);
      return;
    }
#endif
    for (int task = 0; task < tasks; ++task) {
      throw_if_stopped();
      work(task, 0);
    }
  }
};

}  // namespace lsirm
