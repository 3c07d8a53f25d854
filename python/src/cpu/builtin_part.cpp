#include "cpu/builtin_part.hpp"

namespace lanefold::detail::python {
namespace {

class library_part final : public part {
 public:
  explicit library_part(const compiled_part& code) : part(code.is), _code(code) {}

  void reduce(on_cpu::tile& shape, const on_cpu::operand* arrays,
              on_cpu::states out) const override {
    _code.tiles.reduce(_code.tiles, shape, arrays, out);
  }
  void reduce_rest(on_cpu::tile& shape, const on_cpu::operand* arrays,
                   on_cpu::states out) const override {
    _code.reduce_rest(shape, arrays, out);
  }
  void combine(on_cpu::states left, on_cpu::states right, int count) const override {
    _code.tiles.combine(_code.tiles, left, right, count);
  }
  void copy(on_cpu::states out, on_cpu::states from, int count) const override {
    _code.tiles.sheets.copy(_code.tiles, out, from, count);
  }
  void join(on_cpu::states out, on_cpu::states left, on_cpu::states right,
            int count) const override {
    _code.tiles.sheets.join(_code.tiles, out, left, right, count);
  }
  void scan(const on_cpu::scan_sheet& sheet) const override {
    _code.tiles.sheets.scan(_code.tiles, sheet);
  }
  void windows(const on_cpu::window_sheets& sheets) const override {
    _code.tiles.sheets.windows(_code.tiles, sheets);
  }
  void finish(const settings& given, on_cpu::states roots, int count,
              void* results) const override {
    _code.finish(given, roots, count, results);
  }
  void require_defined(on_cpu::states roots, int count, const void* results) const override {
    if (_code.require_defined != nullptr) _code.require_defined(roots, count, results);
  }
  void pack(on_cpu::states from, int count, int64_t distance, std::byte* to,
            int64_t stride) const override {
    _code.pack(from, count, distance, to, stride);
  }
  void unpack(const std::byte* from, int64_t stride, int count, on_cpu::states to) const override {
    _code.unpack(from, stride, count, to);
  }

 private:
  compiled_part _code;
};

}  // namespace

std::unique_ptr<part> builtin_part(part_choice choice, element type) {
  const element work = with_type(type, [&]<class T>(type_tag<T>) { return work_type<T>(choice); });
  return std::make_unique<library_part>(
      with_type(work, [&]<class T>(type_tag<T>) { return find_part<T>(choice); }));
}

}  // namespace lanefold::detail::python
