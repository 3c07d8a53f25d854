// The memory that an `lf::gpu` owns.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include <lanefold/gpu/schedule.hpp>

// The Python module, which is built with no GPU compiler, declares a `runtime` of its own first.
#if defined(LF_HAS_GPU)
#include <lanefold/port/runtime.hpp>
#endif

namespace lanefold::detail {

template <auto Release>
struct released_by {
  template <class Handle>
  void operator()(Handle handle) const {
    Release(handle);
  }
};

/// Device memory for tickets, then for slots.
class scratch_block {
 public:
  scratch_block(int64_t tickets, std::size_t slot_bytes)
      : _ticket_bytes(_round(tickets * sizeof(uint32_t))),
        _slot_bytes(_round(slot_bytes)),
        _memory(runtime::allocate(_ticket_bytes + _slot_bytes)) {}

  bool holds(int64_t tickets, std::size_t slot_bytes) const {
    return tickets <= this->tickets() && slot_bytes <= _slot_bytes;
  }
  int64_t tickets() const { return static_cast<int64_t>(_ticket_bytes / sizeof(uint32_t)); }
  std::size_t ticket_bytes() const { return _ticket_bytes; }
  std::size_t slot_bytes() const { return _slot_bytes; }
  meeting_space parts() const {
    return {static_cast<uint32_t*>(_memory.get()),
            static_cast<char*>(_memory.get()) + _ticket_bytes};
  }

 private:
  static std::size_t _round(std::size_t bytes) {
    if (bytes > max_scratch_bytes) return bytes;
    return std::size_t{1} << ceil_log2(greater<int64_t>(bytes, 4096));
  }

  std::size_t _ticket_bytes;
  std::size_t _slot_bytes;
  std::unique_ptr<void, released_by<runtime::release>> _memory;
};

/// Scratch whose graphs are gone. Their callbacks may not call the runtime, so it waits here for
/// the next capture, or for the end of an executor. The list is never destroyed: a graph may go
/// last.
struct graph_scratch {
  /// A reset of the device frees the block, and gives the context a new id.
  uint64_t context;
  scratch_block block;

  struct list {
    std::mutex lock;
    std::vector<std::unique_ptr<graph_scratch>> blocks;
  };
  static list& unused() {
    static list& all = *new list;
    return all;
  }
  static void retire(void* owned) {
    const std::scoped_lock hold(unused().lock);
    unused().blocks.emplace_back(static_cast<graph_scratch*>(owned));
  }
  /// An unused block that is large enough, or null.
  static std::unique_ptr<graph_scratch> reuse(uint64_t context, int64_t tickets,
                                              std::size_t slot_bytes) {
    const std::scoped_lock hold(unused().lock);
    auto& blocks = unused().blocks;
    const auto fit = std::find_if(blocks.begin(), blocks.end(), [&](const auto& each) {
      return each->context == context && each->block.holds(tickets, slot_bytes);
    });
    if (fit == blocks.end()) return nullptr;
    auto taken = std::move(*fit);
    blocks.erase(fit);
    return taken;
  }
};

/// Calls on one stream run in order, so they share one block of scratch.
class workspace {
 public:
  struct pinned_block {
    std::unique_ptr<void, released_by<runtime::release_pinned>> memory;
    std::size_t bytes = 0;
  };

  /// The owner may change it while no call is using the scratch, on the host or on the device.
  runtime::stream stream;
  const int device = runtime::current_device();
  const runtime::properties properties = runtime::properties_of(device);

  explicit workspace(runtime::stream on) : stream(on) {
    if (runtime::is_per_thread(on)) _last_use.reset(runtime::make_event());
  }
  ~workspace() {
    // Freeing waits for the device, which a capture must not see. An executor with scratch of its
    // own frees that anyway.
    if (_blocks.empty()) return;
    while (graph_scratch::reuse(runtime::context_id(), 0, 0)) {
    }
  }
  workspace(const workspace&) = delete;
  workspace& operator=(const workspace&) = delete;

  /// Scratch for the next launch, which is made before `turn` is unlocked.
  meeting_space reserve(int64_t tickets, std::size_t slot_bytes,
                        std::unique_lock<std::mutex>& turn) {
    if (runtime::is_capturing(stream)) return _reserve_for_graph(tickets, slot_bytes);
    turn = std::unique_lock(_lock);
    if (_last_use) runtime::follow(_last_use.get(), stream);
    const auto fit = std::find_if(_blocks.rbegin(), _blocks.rend(), [&](const scratch_block& each) {
      return each.holds(tickets, slot_bytes);
    });
    if (fit != _blocks.rend()) return fit->parts();
    // Earlier blocks may be in use, and freeing them would wait. Sizes double, so they are few.
    if (!_blocks.empty()) {
      tickets = greater(tickets, _blocks.back().tickets());
      // The slots of long windows and of keys are too large to have twice, and are not rounded.
      const std::size_t last = _blocks.back().slot_bytes();
      if (last <= max_scratch_bytes) {
        slot_bytes = greater(slot_bytes, last);
      } else if (slot_bytes > last) {
        slot_bytes = greater(slot_bytes, 2 * last);
      }
    }
    scratch_block grown(tickets, slot_bytes);
    runtime::zero(grown.parts().tickets, grown.ticket_bytes(), stream);
    _blocks.push_back(std::move(grown));
    return _blocks.back().parts();
  }
  /// Follows a launch on the shared scratch.
  void mark_use() {
    if (_last_use) runtime::record(_last_use.get(), stream);
  }

  /// The scratch in which keys are sorted. A call holds it over several launches, each of which may
  /// need the usual scratch too.
  workspace& for_keys() {
    const std::scoped_lock hold(_lock);
    if (!_for_keys) _for_keys = std::make_unique<workspace>(stream);
    if (_for_keys->stream != stream) _for_keys->stream = stream;
    return *_for_keys;
  }

  pinned_block borrow_pinned(std::size_t bytes) {
    {
      const std::scoped_lock hold(_lock);
      if (!_pinned.empty()) {
        pinned_block block = std::move(_pinned.back());
        _pinned.pop_back();
        if (block.bytes >= bytes) return block;
      }
    }
    bytes = greater<std::size_t>(bytes, 256);
    return {{runtime::allocate_pinned(bytes), {}}, bytes};
  }
  void return_pinned(pinned_block block) {
    const std::scoped_lock hold(_lock);
    _pinned.push_back(std::move(block));
  }

 private:
  /// A graph may be replayed on any stream at any time, so a captured call has scratch of its own.
  meeting_space _reserve_for_graph(int64_t tickets, std::size_t slot_bytes) {
    const uint64_t context = runtime::context_id();
    auto owned = graph_scratch::reuse(context, tickets, slot_bytes);
    if (!owned) {
      owned = std::make_unique<graph_scratch>(graph_scratch{context, {tickets, slot_bytes}});
      runtime::zero_now(owned->block.parts().tickets, owned->block.ticket_bytes());
    }
    const meeting_space parts = owned->block.parts();
    graph_scratch* given = owned.release();
    if (!runtime::give_to_graph(stream, given, graph_scratch::retire)) {
      const std::scoped_lock hold(_lock);
      _kept_for_graphs.emplace_back(given);
    }
    return parts;
  }

  std::mutex _lock;
  std::vector<scratch_block> _blocks;
  std::vector<std::unique_ptr<graph_scratch>> _kept_for_graphs;
  std::vector<pinned_block> _pinned;
  std::unique_ptr<workspace> _for_keys;
  /// Orders the uses of the scratch when each host thread has its own stream.
  std::unique_ptr<std::remove_pointer_t<runtime::event>, released_by<runtime::destroy_event>>
      _last_use;
};

}  // namespace lanefold::detail
