// Walks a reducer over one tile, so that each leaf takes its own fast path while the tile is in the
// cache. Functions on the way down are not run there: they join the reader, which a leaf stages.
#pragma once

#include <lanefold/cpu/routes.hpp>

namespace lanefold::detail::on_cpu {

/// Masked-out values become the worst one. If that wins, every kept value is as bad, and the first
/// of them is the answer.
template <int N, class T, bool Greatest>
void sparse_position_tile(const position_leaf<T, Greatest>& leaf, tile& shape,
                          const stored_masked<T>& reader, states out) {
  using extreme = extreme_leaf<T, Greatest>;
  using filler = mapped<masked<T>, or_neutral<extreme>, extreme>;
  const filler node{};
  stage<T, N> filled;
  const auto values = filled.fill(shape, applied<filler, stored_masked<T>>{&node, reader});
  call_kernel(leaf, {element_of<T>(), shape, values.erased(), out});
  const planes<indexed<comparable_t<T>>> found(out);
  for (int k = 0; k < shape.outputs(); ++k) {
    if (!ieee::equal(found.value[k], leaf.identity().value)) continue;
    const auto kept = [&](int i) {
      return (shape.across ? reader.first.line(i)[k] : reader.first.line(k)[i]) != 0;
    };
    int i = 0;
    while (i < shape.values() && !kept(i)) ++i;
    found.index[k] = i < shape.values() ? shape.first + i : -1;
  }
}

template <class T, bool Last, class Reader>
void find_ends(const end_leaf<T, Last>& /*leaf*/, const tile& shape, const Reader& reader,
               states out) {
  const int values = shape.values();
  for (int k = 0; k < shape.outputs(); ++k) {
    for (int passed = 0; passed < values; ++passed) {
      const int i = Last ? values - 1 - passed : passed;
      const auto x = shape.across ? reader.line(i)[k] : reader.line(k)[i];
      if constexpr (is_masked<value_of<Reader>>) {
        if (!x.keep && passed + 1 < values) continue;
        planes<masked<T>>(out).set(k, x.keep ? x : blank<masked<T>>());
      } else {
        planes<T>(out).set(k, x);
      }
      break;
    }
  }
}
template <class Leaf, class Reader>
void find_ends(const sparse<Leaf>& masked_leaf, const tile& shape, const Reader& reader,
               states out) {
  find_ends(masked_leaf.leaf, shape, reader, out);
}

template <int N, bool Across, class R, class Reader>
void walk(const R& reducer, tile& shape, const Reader& reader, states out);

template <int N, bool Across, int I, class R, class Reader>
void walk_part(const R& fuse, tile& shape, const Reader& reader, states out) {
  const states mine = out.field(part_offset<I, R>());
  if constexpr (starts_bounds<I, R, Reader>) {
    bounds_kernel({element_of<typename R::value>(), shape, reader.erased(), mine},
                  out.field(part_offset<I + 1, R>()));
  } else if constexpr (!starts_bounds<I - 1, R, Reader>) {
    walk<N, Across>(get<I>(fuse.parts), shape, reader, mine);
  }
}

template <class T>
kernel_call call_on_pairs(tile& shape, const stored_pairs<T>& reader, states out) {
  return {element_of<T>(), shape, reader.first.erased(), out, reader.second.erased()};
}

/// `call.out` has the states in which the leaves lie.
inline void call_summary(const summary_offsets& leaves, const kernel_call& call) {
  const auto place = [&](int at) {
    return at < 0 ? states{} : call.out.field(static_cast<std::size_t>(at));
  };
  summary_kernel({call.type, call.shape, call.values, place(leaves.spread)},
                 {place(leaves.sum), place(leaves.min), place(leaves.max)});
}

/// Walks the leaves under a node that the summary of `Root` does not serve. The node's state is at
/// byte `At` of `out`.
template <int N, bool Across, class Root, int At, class R, class Reader>
void walk_rest(const R& node, tile& shape, const Reader& reader, states out) {
  if constexpr (is_finished<R>) {
    walk_rest<N, Across, Root, At>(node.inner, shape, reader, out);
  } else if constexpr (is_fused<R>) {
    [&]<int... I>(indices<I...>) {
      (walk_rest<N, Across, Root, At + part_offset<I, R>()>(get<I>(node.parts), shape, reader, out),
       ...);
    }(indices_below<R::count>{});
  } else if constexpr (!summary_of<Root>.serves(At)) {
    walk<N, Across>(node, shape, reader, out.field(At));
  }
}

template <int N, bool Across, class R, class Reader>
void walk(const R& reducer, tile& shape, const Reader& reader, states out) {
  using value = typename R::value;
  constexpr route way = route_of<R, Reader>();
  if constexpr (way == route::inner) {
    walk<N, Across>(reducer.inner, shape, reader, out);
  } else if constexpr (way == route::tree_kernel) {
    call_tree_kernel(tree_of<R>{}, {element_of<value>(), shape, reader.erased(), out});
  } else if constexpr (way == route::rename) {
    walk<N, Across>(reducer.inner, shape, stored<native_t<value>>(reader.erased()), out);
  } else if constexpr (way == route::widen_for_moments) {
    moments_kernel({element_of<value>(), shape, reader.erased(), out});
  } else if constexpr (way == route::widen) {
    buffer<float, N> wide;
    widen_kernel({element_of<value>(), shape, reader.erased(), wide.as_states()});
    walk<N, Across>(reducer.inner, shape, stored<float>({wide.data(), shape.length}), out);
  } else if constexpr (way == route::products) {
    products_kernel(call_on_pairs(shape, reader, out));
  } else if constexpr (way == route::weights) {
    walk<N, Across>(reducer.inner, shape, reader.second, out);
  } else if constexpr (way == route::apply) {
    walk<N, Across>(reducer.inner, shape, applied<R, Reader>{&reducer, reader}, out);
  } else if constexpr (way == route::count) {
    count_kernel(shape, out.as<int64_t>());
  } else if constexpr (way == route::end) {
    find_ends(reducer, shape, reader, out);
  } else if constexpr (way == route::convert) {
    walk<N, Across>(typename converted<R>::type{}, shape, reader, out);
  } else if constexpr (way == route::sparse_moments) {
    using marker = mapped<value, or_absent, moments_leaf<unmasked_t<value>>>;
    const marker node{};
    stage<unmasked_t<value>, N> marked;
    const auto values = marked.fill(shape, applied<marker, Reader>{&node, reader});
    sparse_moments_kernel({element_of<unmasked_t<value>>(), shape, values.erased(), out});
  } else if constexpr (way == route::comoments) {
    comoments_kernel(call_on_pairs(shape, reader, out),
                     same<R, comoments_leaf<decltype(value::first), 3>>);
  } else if constexpr (way == route::stage) {
    stage<value, N> staged;
    walk<N, Across>(reducer, shape, staged.fill(shape, reader), out);
  } else if constexpr (way == route::summary) {
    constexpr summary_offsets leaves = summary_of<R>;
    call_summary(leaves, {element_of<value>(), shape, reader.erased(), out});
    walk_rest<N, Across, R, 0>(reducer, shape, reader, out);
  } else if constexpr (way == route::parts) {
    [&]<int... I>(indices<I...>) {
      (walk_part<N, Across, I>(reducer, shape, reader, out), ...);
    }(indices_below<R::count>{});
  } else if constexpr (way == route::kernel) {
    call_kernel(reducer, {element_of<value>(), shape, reader.erased(), out});
  } else if constexpr (way == route::sparse_position) {
    sparse_position_tile<N>(reducer.leaf, shape, reader, out);
  } else if constexpr (way == route::fold) {
    fold_numbers<N, Across>(reducer, shape, reader, out);
  } else {
    portable_tile<N, Across>(reducer, shape, reader, out);
  }
}

/// Neighbours' positions, whose order is known: that leaves their `combine` with no branch.
template <class T, bool Greatest>
struct ordered_positions {
  using state = indexed<T>;

  state combine(const state& a, const state& b) const {
    const bool holds =
        Greatest ? ieee::less_equal(b.value, a.value) : ieee::less_equal(a.value, b.value);
    const bool take_b = (!holds & !is_nan(a.value)) | (a.index < 0);
    return {take_b ? b.value : a.value, take_b ? b.index : a.index};
  }
};

/// What combines the states of a leaf: itself, or one with the same result that vectorises.
template <class Leaf>
auto combiner_of(const Leaf& leaf) {
  if constexpr (is_sparse_moments<Leaf>) {
    return moments_leaf<unmasked_t<typename Leaf::value>>{};
  } else {
    return leaf;
  }
}
template <class T, bool Greatest>
ordered_positions<comparable_t<T>, Greatest> combiner_of(
    const position_leaf<T, Greatest>& /*leaf*/) {
  return {};
}
template <class T, bool Greatest>
auto combiner_of(const sparse<position_leaf<T, Greatest>>& masked_leaf) {
  return combiner_of(masked_leaf.leaf);
}

// The library is compiled with the flags that these need.
extern template void combine_states(const moments_leaf<float>&, states, states, states, int64_t);
extern template void combine_states(const moments_leaf<double>&, states, states, states, int64_t);
extern template void combine_states(const logsumexp_leaf<float>&, states, states, states, int64_t);
extern template void combine_states(const logsumexp_leaf<double>&, states, states, states, int64_t);

/// left[k] = combine(left[k], right[k]), leaf by leaf.
template <bool Across, class R>
void combine_leaves(const R& reducer, states left, states right, int count) {
  const auto of_leaf = [count]<class Leaf>(const Leaf& leaf, states lefts, states rights) {
    if constexpr (Across) {
      combine_states(combiner_of(leaf), lefts, lefts, rights, count);
    } else {
      const planes<typename Leaf::state> a(lefts), b(rights);
      for (int k = 0; k < count; ++k) a.set(k, leaf.combine(a[k], b[k]));
    }
  };
  for_each_leaf(reducer, of_leaf, left, right);
}

}  // namespace lanefold::detail::on_cpu
