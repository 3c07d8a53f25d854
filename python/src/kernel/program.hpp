// What NVRTC compiles: the library's kernels, over a recipe that the package spells as a type.
#pragma once

#include <lanefold/core/view.hpp>
#include <lanefold/gpu/kernels.hpp>

#include "facts.hpp"
#include "recipes.hpp"

/// A Python function, which nvJitLink inlines: *out = f(*left, *right).
extern "C" __device__ void lanefold_step(void* out, const void* left, const void* right);
/// The function of a `map_reduce`, likewise: *out = f(*a, *b, *c, *d), with as many as it takes.
extern "C" __device__ void lanefold_map(void* out, const void* a, const void* b, const void* c,
                                        const void* d);

namespace lanefold::detail::python {

struct linked_function {
  template <class T>
  LF_INLINE T operator()(T left, T right) const {
    T out;
    lanefold_step(&out, &left, &right);
    return out;
  }
};

/// `Recipe`, over values that are cast to `T`; or over pairs whose firsts are.
template <class T, class Recipe>
struct casting {
  static constexpr bool _total = true;
  template <class From>
  LF_INLINE T operator()(const From& x) const {
    return cast_to<T>{}(x);
  }
  template <class A, class B>
  LF_INLINE auto operator()(const pair<A, B>& x) const {
    return zip_values{}((*this)(x.first), cast_to<typename Recipe::template second<T>>{}(x.second));
  }

  LF_INLINE static auto make(double correction) {
    return lanefold::map(casting{}, Recipe::make(correction));
  }
};

struct linked_fold {
  LF_INLINE static auto make(double /*correction*/) { return fold(linked_function{}); }
};
/// The fold of the linked function over values `T`.
template <class T>
using folding = casting<T, linked_fold>;

/// `Recipe`, with its result rounded to `Result` and then stored as `Output`.
template <class Recipe, class Result, class Output>
struct part {
  using result = Result;
  using sink = array_sink<Output>;
  static constexpr bool counts = false;
  struct to_output {
    template <class T>
    LF_INLINE Output operator()(const T& x) const {
      return canonical_nan(cast_to<Output>{}(cast_to<Result>{}(x)));
    }
  };
  LF_INLINE static auto make(double correction) {
    return then(Recipe::make(correction), to_output{});
  }
};

/// Finishes a fuse as its first part, which also takes the init.
struct first_part {
  template <class Result>
  LF_INLINE Result operator()(const tuple<Result, int64_t>& both) const {
    return both._0;
  }
  template <class Inner, class Init>
    requires requires(const Inner& inner, const Init& init) { inner.parts._0.lift_init(init); }
  LF_INLINE static typename Inner::state lift(const Inner& inner, const Init& init) {
    return {inner.parts._0.lift_init(init), 0};
  }
};

/// `Part`, beside the count of the values that it takes.
template <class Part, bool SkipNan>
struct counted : Part {
  static constexpr bool counts = true;
  LF_INLINE static auto make(double correction) {
    const auto both = fuse(Part::make(correction), named<row::count, SkipNan>::make(0));
    return then_op<plain_t<decltype(both)>, first_part, first_part>{{}, both, {}};
  }
};

/// The `late_task` of a fuse. `Alone` are the programs of its parts, each of which finishes its own
/// state with its own settings, and so may have an init.
template <class Value, class Fuse, class... Alone>
struct fused_task {
  using reducer_type = reducer_for<Value, Fuse>;
  using state = typename reducer_type::state;
  using result = result_of<reducer_type>;
  static constexpr int parts = sizeof...(Alone);

  settings given[parts];
  /// Zeroed: `lift` and `combine` use no parameter of the operator; only `finish` does.
  reducer_type reducer;

  LF_INLINE result finish(const state& root) const {
    return make_tuple<parts>([&]<int I>(constant<I>) { return _part<I>().finish(get<I>(root)); });
  }
  LF_INLINE bool finishes_as_reducer() const {
    bool all = true;
    for_each_index<parts>([&]<int I>(constant<I>) { all &= _part<I>().finishes_as_reducer(); });
    return all;
  }
  LF_INLINE result nothing() const {
    return make_tuple<parts>([&]<int I>(constant<I>) { return _part<I>().nothing(); });
  }

 private:
  template <int I>
  LF_INLINE auto _part() const {
    using task = plain_t<decltype(get<I>(declared<tuple<typename Alone::task...>>()))>;
    return task{given[I], blank<typename task::reducer_type>()};
  }
};

// Inputs have a `source`, and are a function from its values to those that the parts take.

/// Reads values `Stored`, applies `Flip`, and casts them to `Cast`.
template <class Stored, class Flip, class Cast>
struct one_input {
  static constexpr bool _total = true;
  using source = array_source<Stored>;
  LF_INLINE Cast operator()(const Stored& x) const { return cast_to<Cast>{}(Flip{}(x)); }
};

/// Gives pairs. With more than two inputs, the second of a pair is a pair.
template <class First, class Rest>
struct zipped_inputs {
  static constexpr bool _total = true;
  using source = joined_source<zip_values, typename First::source, typename Rest::source>;
  LF_INLINE auto operator()(const typename source::value& x) const {
    return zip_values{}(First{}(x.first), Rest{}(x.second));
  }
};

/// Gives `lanefold_map` of the inputs' values, which is of type `Mapped`, as a `Cast`.
template <class Inputs, class Mapped, class Cast>
struct mapped_inputs {
  using source = typename Inputs::source;
  LF_INLINE Cast operator()(const typename source::value& x) const {
    const auto values = Inputs{}(x);
    const void* from[4] = {};
    _locate<0>(values, from);
    Mapped out;
    lanefold_map(&out, from[0], from[1], from[2], from[3]);
    return cast_to<Cast>{}(out);
  }

 private:
  template <int K, class Values>
  LF_INLINE static void _locate(const Values& values, const void** from) {
    if constexpr (K + 1 < source::arrays) {
      from[K] = &values.first;
      _locate<K + 1>(values.second, from);
    } else {
      from[K] = &values;
    }
  }
};

/// Gives the values of `Inputs` to each part.
template <class Inputs, bool Masked, class First, class... Rest>
struct program {
  LF_INLINE static auto make(double correction) {
    if constexpr (sizeof...(Rest) == 0) {
      return lanefold::map(Inputs{}, First::make(correction));
    } else {
      return lanefold::map(Inputs{}, fuse(First::make(correction), Rest::make(correction)...));
    }
  }

  using values = typename Inputs::source;
  using source =
      conditional_t<Masked, joined_source<mask_values, array_source<bool>, values>, values>;
  using sink = conditional_t<sizeof...(Rest) == 0, typename First::sink,
                             split_sink<typename First::sink, typename Rest::sink...>>;
  static constexpr int parts = 1 + sizeof...(Rest);
  template <class Part>
  using alone = program<Inputs, Masked, Part>;
  using task = conditional_t<
      parts == 1, late_task<typename source::value, program, typename First::result, First::counts>,
      fused_task<typename source::value, program, alone<First>, alone<Rest>...>>;
};

/// The kernels that read a program's values. A slice has another task and sink, and joins the
/// states of `Keeper`, which is the program with a mask.
template <class Program, class Task = typename Program::task, class Sink = typename Program::sink,
          class Keeper = Program>
struct kernels_of {
  using source = typename Program::source;
  using sink = Sink;
  using task = Task;
  using tune = tuning<source, typename task::reducer_type>;
  using parameter = axes_parameter<source, task, sink, max_rank>;

  using whole = rows_kernel<axes_parameter<source, task, sink, 1>>;
  using rows = rows_kernel<parameter>;
  using columns = columns_kernel<parameter>;
  using pieces = pieces_kernel<parameter, tune::piece>;
  using half_pieces = pieces_kernel<parameter, tune::half_piece>;
  using threads = threads_kernel<parameter>;
  using segments = segments_kernel<segments_parameter<source, task, sink>>;
  using prefixes = prefixes_kernel<parameter, false>;
  using exclusive_prefixes = prefixes_kernel<parameter, true>;
  using windows = windows_kernel<parameter>;
  using long_windows = long_windows_kernel<parameter>;
  using buckets = buckets_kernel<buckets_parameter<source, task, sink, max_rank>, false>;
  using placed_buckets = buckets_kernel<buckets_parameter<source, task, sink, max_rank>, true>;

  // The host lays a parameter out as words: the source's, the task's, the sink's, the frame's.
  static_assert(sizeof(operands<source, task, sink>) ==
                16 * source::arrays + sizeof(task) + 8 * sink::arrays);
  static constexpr program_facts facts{tune::facts,
                                       segment_tuning<source, typename task::reducer_type>::facts,
                                       prefixes::tune::facts,
                                       long_windows::tune::facts,
                                       buckets::tune::facts,
                                       placed_buckets::tune::facts,
                                       join_tuning<typename Keeper::task::state>::facts,
                                       sizeof(task),
                                       sizeof(typename Keeper::task),
                                       Program::parts,
                                       task::reducer_type::properties,
                                       reads_index<typename task::reducer_type>};
};

/// `Task`, stopped at the state that `Keeper` would have. The host writes its last word, the
/// origin.
template <class Task, class Keeper>
using keeping = state_task<Task, typename Keeper::task::state>;

/// The kernels for a slice of a longer sequence. All but `joins` stop at states, and have one sink.
template <class Program, class Keeper, class Sink = array_sink<typename Keeper::task::state>>
struct slice_kernels_of
    : kernels_of<Program, keeping<typename Program::task, Keeper>, Sink, Keeper> {
  using task = keeping<typename Program::task, Keeper>;
  template <int Capacity>
  using parameter = axes_parameter<typename Program::source, task, Sink, Capacity>;

  using straight_forest = forest_kernel<parameter<1>>;
  using forest = forest_kernel<parameter<max_rank>>;
  using joins = joins_kernel<joins_parameter<typename Keeper::task, typename Keeper::sink>>;
  using joined_states = joins_kernel<joins_parameter<keeping<typename Keeper::task, Keeper>, Sink>>;

  static_assert(sizeof(task) == sizeof(typename Program::task) + sizeof(int64_t));
};

/// They depend on no program.
struct sorting_kernels {
  using digit_counts = digit_counts_kernel;
  using digit_starts = digit_starts_kernel;
  using scatter = scatter_kernel;
  using key_offsets = key_offsets_kernel;
};

}  // namespace lanefold::detail::python

/// Defines the entry point of one member of `kernels_of`.
#define LF_DETAIL_ENTRY(Kernel)                                                      \
  extern "C" LF_DETAIL_KERNEL(Kernel::tune::threads,                                 \
                              Kernel::resident_threads / Kernel::tune::threads) void \
  lanefold_reduce(LF_DETAIL_PARAMETER Kernel kernel) {                               \
    kernel(thread<hardware_port>{});                                                 \
  }
