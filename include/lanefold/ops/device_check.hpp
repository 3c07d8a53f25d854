// Makes it a compile error to give the GPU a function that exists on the host only.
//
// The library calls users' code from functions that are for both host and device. There nvcc lets a
// host-only callee pass, and then emits an empty kernel. From device-only code it is an error, so
// these functions make each such call again, in a branch that never runs.
#pragma once

#include <lanefold/core/source.hpp>
#include <lanefold/ops/arithmetic.hpp>

namespace lanefold::detail {

/// Whether a function pointer is among a type's template arguments, at any depth.
template <class T>
inline constexpr bool holds_function_pointer = false;
template <class Result, class... Arguments, bool Noexcept>
inline constexpr bool holds_function_pointer<Result (*)(Arguments...) noexcept(Noexcept)> = true;
template <template <class...> class Node, class... Parts>
inline constexpr bool holds_function_pointer<Node<Parts...>> =
    (holds_function_pointer<Parts> || ...);

template <class Source>
LF_DEVICE void call_source_on_device(const Source& source) {
  if constexpr (requires { source.second; }) {
    call_source_on_device(source.first);
    call_source_on_device(source.second);
  } else if constexpr (requires { source.function; }) {
    source.function(int64_t{});
    if constexpr (requires { source.function._first; })
      static_cast<void>(source.function._first[0]);
  }
}

template <class R>
LF_DEVICE void call_leaf_on_device(const R* /*leaf*/, const void* /*built in*/) {}

template <class R, class T, class F, class Identity>
LF_DEVICE void call_leaf_on_device(const R* leaf, const fold_leaf<T, F, Identity>* /*kind*/) {
  const T x = blank<T>();
  leaf->function(x, x);
}

template <class R, class T, class Op>
LF_DEVICE void call_leaf_on_device(const R* leaf, const user_leaf<T, Op>* /*kind*/) {
  const auto s = leaf->op.lift(blank<T>(), int64_t{});
  leaf->op.finish(leaf->op.combine(s, s));
  if constexpr (requires { leaf->op.identity(); }) leaf->op.identity();
  if constexpr (requires(array<T, 2> values) { leaf->op.tile(values, int64_t{}); }) {
    leaf->op.tile(blank<array<T, 2>>(), int64_t{});
  }
}

template <class R, class T, class A, bool Multiply>
  requires(!number<A>)
LF_DEVICE void call_leaf_on_device(const R* /*leaf*/,
                                   const arithmetic_leaf<T, A, Multiply>* /*kind*/) {
  const A x = blank<A>();
  if constexpr (Multiply) {
    static_cast<void>(x * x);
  } else {
    static_cast<void>(x + x);
  }
  if constexpr (requires { static_cast<A>(0); }) static_cast<void>(static_cast<A>(0));
  if constexpr (requires { static_cast<A>(blank<T>()); })
    static_cast<void>(static_cast<A>(blank<T>()));
}

template <class R>
LF_DEVICE void call_reducer_on_device(const R& reducer) {
  if constexpr (is_fused<R>) {
    for_each_index<R::count>(
        [&]<int I>(constant<I>) { call_reducer_on_device(get<I>(reducer.parts)); });
  } else if constexpr (is_mapped<R>) {
    using T = typename R::value;
    const auto x = blank<conditional_t<sees_mask<decltype(R::function)>, T, unmasked_t<T>>>();
    reducer.function(x);
    if constexpr (requires { reducer.function._on_value; }) reducer.function._on_value(x.first);
    call_reducer_on_device(reducer.inner);
  } else if constexpr (is_finished<R>) {
    if constexpr (!sees_state<decltype(R::function)>) {
      const auto result = blank<result_of<decltype(R::inner)>>();
      reducer.function(result);
    }
    call_reducer_on_device(reducer.inner);
  } else if constexpr (requires { reducer.leaf; }) {
    call_reducer_on_device(reducer.leaf);
  } else {
    call_leaf_on_device(&reducer, &reducer);
  }
}

template <class Source>
LF_INLINE void require_device_source([[maybe_unused]] const Source& source) {
  if constexpr (lets_host_calls_pass) {
    if (sizeof(Source) == 0) call_source_on_device(source);
  }
}
template <class R>
LF_INLINE void require_device_reducer([[maybe_unused]] const R& reducer) {
  if constexpr (lets_host_calls_pass) {
    if (sizeof(R) == 0) call_reducer_on_device(reducer);
  }
}

}  // namespace lanefold::detail
