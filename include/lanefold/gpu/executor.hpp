// `lf::gpu`: whole-array calls and portable kernels on CUDA or HIP.
#pragma once

#include <lanefold/gpu/dispatch.hpp>
#include <lanefold/gpu/workspace.hpp>
#include <lanefold/group/launch.hpp>

namespace lanefold {

/// A stream of the device that is current when it is made, and the scratch that calls on it need.
/// Copies share that scratch, and so may host threads.
class gpu {
 public:
  using stream_type = detail::runtime::stream;

  /// Throws `lf::error` if there is no GPU.
  gpu() : gpu(stream_type{}) {}
  explicit gpu(stream_type stream) : _space(std::make_shared<detail::workspace>(stream)) {}
  // No move: it would leave an executor that cannot be used.
  gpu(const gpu&) = default;
  gpu& operator=(const gpu&) = default;
  ~gpu() = default;

  /// Whether there is a GPU, and a driver for it.
  static bool available() { return detail::runtime::has_device(); }

  stream_type stream() const { return _space->stream; }
  int wave_size() const { return _space->properties.wave_size; }
  /// Waits for everything on the stream.
  void wait() const {
    const detail::runtime::device_scope scope(_space->device);
    detail::runtime::wait(stream());
  }

  detail::workspace& _workspace() const { return *_space; }

 private:
  std::shared_ptr<detail::workspace> _space;
};

namespace detail {

class gpu_queue {
 public:
  explicit gpu_queue(const gpu& executor) : _space(executor._workspace()), _scope(_space.device) {}
  ~gpu_queue() {
    if (_turn) _turn.unlock();
    try {
      if (_result.memory) _space.return_pinned(std::move(_result));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the block is freed instead.
    }
  }
  gpu_queue(const gpu_queue&) = delete;
  gpu_queue& operator=(const gpu_queue&) = delete;

  device_facts facts() const { return {_space.properties.wave_size, _space.properties.processors}; }
  meeting_space reserve(int64_t tickets, std::size_t slot_bytes) {
    return _space.reserve(tickets, slot_bytes, _turn);
  }
  void* reserve_for_keys(std::size_t bytes) {
    _key_space = &_space.for_keys();
    return _key_space->reserve(0, bytes, _key_turn).slots;
  }
  template <class Kernel>
  void launch(int64_t blocks, const Kernel& kernel) {
    const std::unique_lock turn = std::move(_turn);
    runtime::launch(reduction_entry<Kernel>, blocks, Kernel::tune::threads, _space.stream, kernel);
    if (turn) _space.mark_use();
    if (_key_turn) _key_space->mark_use();
  }
  void* result_slot(std::size_t bytes) {
    if (runtime::is_capturing(_space.stream)) {
      refuse("the executor's stream is being captured, and reduce waits; use reduce_into");
    }
    _result = _space.borrow_pinned(bytes);
    return _result.memory.get();
  }
  void wait() { runtime::wait(_space.stream); }

 private:
  workspace& _space;
  runtime::device_scope _scope;
  std::unique_lock<std::mutex> _turn;
  workspace* _key_space = nullptr;
  std::unique_lock<std::mutex> _key_turn;
  workspace::pinned_block _result;
};

/// Orders the uses of arrays of states that an executor keeps from call to call.
class gpu_states_in_use {
 public:
  const int device;
  /// An executor's copies have the same, but on the stream of another host thread.
  const uint64_t queue;

  /// Refuses a stream that is being captured: a graph would not replay what the host keeps.
  explicit gpu_states_in_use(const gpu& executor)
      : device(executor._workspace().device),
        queue(_queue_of(executor)),
        _stream(executor.stream()) {
    const runtime::device_scope scope(device);
    if (runtime::is_capturing(_stream)) {
      refuse("the executor's stream is being captured, and states cannot be kept in a graph");
    }
    _last_use.reset(runtime::make_event());
    mark();
  }

  void mark() const {
    const runtime::device_scope scope(device);
    runtime::record(_last_use.get(), _stream);
  }
  /// For a use from any host thread.
  void follow() const {
    const runtime::device_scope scope(device);
    if (runtime::is_per_thread(_stream)) runtime::follow(_last_use.get(), _stream);
  }
  void wait() const { runtime::wait(_last_use.get()); }
  void copy(void* to, const void* from, std::size_t bytes) const {
    const runtime::device_scope scope(device);
    wait();
    runtime::copy_now(to, from, bytes);
  }

 private:
  static uint64_t _queue_of(const gpu& executor) {
    static thread_local char this_thread;
    const void* const thread = runtime::is_per_thread(executor.stream()) ? &this_thread : nullptr;
    return reinterpret_cast<std::uintptr_t>(&executor._workspace()) ^
           reinterpret_cast<std::uintptr_t>(thread) << 16;
  }

  runtime::stream _stream;
  std::unique_ptr<std::remove_pointer_t<runtime::event>, released_by<runtime::destroy_event>>
      _last_use;
};

template <>
struct backend<gpu> : kernel_backend<gpu, gpu_queue> {
  static void check(const gpu& executor, const request& call, const plan& /*shape*/) {
    const workspace& space = executor._workspace();
    const runtime::device_scope scope(space.device);
    call.for_each_layout([&](const layout& array) {
      const byte_range bytes = span_of(array);
      if (bytes.begin != bytes.end && !runtime::can_reach(bytes.begin, space.properties)) {
        refuse(array.name, " is in host memory, or another device's, that this GPU cannot reach");
      }
    });
  }

  static constexpr bool allocates_on_gpu = true;
  static std::shared_ptr<void> allocate(const gpu& executor, std::size_t bytes) {
    const runtime::device_scope scope(executor._workspace().device);
    return {runtime::allocate(bytes), runtime::release};
  }

  using states_in_use = gpu_states_in_use;
};

template <>
struct launcher<gpu> {
  template <class Kernel>
  static void launch(const gpu& executor, int64_t blocks, int threads, const Kernel& kernel) {
    const runtime::device_scope scope(executor._workspace().device);
    runtime::launch(portable_entry<Kernel>, blocks, threads, executor.stream(), kernel);
  }
};

}  // namespace detail
}  // namespace lanefold
