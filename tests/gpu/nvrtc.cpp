// The headers that kernels see compile under NVRTC, which has no standard headers. It needs no GPU.
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <string>
#include <vector>

namespace {

/// The PTX of `source` and of the kernel templates that `instances` names. Any message is a
/// failure.
std::string compiled(const std::string& source, const std::vector<std::string>& instances = {}) {
  nvrtcProgram program = nullptr;
  EXPECT_EQ(nvrtcCreateProgram(&program, source.c_str(), "test.cu", 0, nullptr, nullptr),
            NVRTC_SUCCESS);
  for (const std::string& name : instances) {
    EXPECT_EQ(nvrtcAddNameExpression(program, name.c_str()), NVRTC_SUCCESS);
  }
  // Without -default-device, NVRTC takes a lambda with template parameters for host code.
  const char* const options[] = {"-std=c++20", "-default-device", "-arch=compute_80",
                                 "-I" LANEFOLD_INCLUDE_DIR};
  EXPECT_EQ(nvrtcCompileProgram(program, std::size(options), options), NVRTC_SUCCESS);
  const auto text = [&](auto size_of, auto copy) {
    std::size_t size = 1;
    size_of(program, &size);
    std::string all(size - 1, '\0');
    copy(program, all.data());
    return all;
  };
  EXPECT_EQ(text(nvrtcGetProgramLogSize, nvrtcGetProgramLog), "");
  std::string ptx = text(nvrtcGetPTXSize, nvrtcGetPTX);
  nvrtcDestroyProgram(&program);
  return ptx;
}

TEST(Nvrtc, CompilesAUsersKernel) {
  const std::string ptx = compiled(R"(
    #include <lanefold/kernel.hpp>
    namespace lf = lanefold;

    extern "C" __global__ void statistics(const lf::float16* row, int size, float* out) {
      const auto block = lf::this_block();
      const auto [at, spread, total] =
          lf::reduce(block, lf::view(row, size), lf::fuse(lf::argmax, lf::variance(1), lf::exact_sum));
      const float top = lf::reduce(lf::this_wave(), lf::where(threadIdx.x < size, out[threadIdx.x]), lf::max);
      out[threadIdx.x] = top + at.value + spread + total;
    })");
  EXPECT_NE(ptx.find(".entry statistics"), std::string::npos);
  EXPECT_NE(ptx.find("shfl.sync"), std::string::npos);
}

TEST(Nvrtc, CompilesTheLibrarysKernels) {
  const std::string source = R"(
    #include <lanefold/gpu/kernels.hpp>
    #include <lanefold/kernel.hpp>

    struct count_threads {
      long* out;
      template <class Thread>
      __device__ void operator()(const Thread& t) const {
        out[t.index()] = lanefold::reduce(t.block(), 1, lanefold::sum);
      }
    };)";
  const std::string ptx = compiled(source, {"lanefold::detail::portable_entry<count_threads>"});
  EXPECT_NE(ptx.find("portable_entry"), std::string::npos);
}

TEST(Nvrtc, CompilesTheReductionKernels) {
  const std::string source = R"(
    #include <lanefold/gpu/kernels.hpp>
    #include <lanefold/operators.hpp>

    using namespace lanefold::detail;
    template <class Op>
    using task_of = decltype(make_task<float>(declared<Op>(), no_init{}));
    using source = array_source<float>;
    using sink = array_sink<float>;
    using exact = axes_parameter<source, task_of<decltype(lanefold::exact_sum)>, sink, 1>;
    using sum = axes_parameter<source, task_of<decltype(lanefold::sum)>, sink, 32>;
    using ragged = segments_parameter<source, task_of<decltype(lanefold::sum)>, sink>;)";
  const std::string ptx = compiled(
      source, {"reduction_entry<rows_kernel<exact>>", "reduction_entry<columns_kernel<sum>>",
               "reduction_entry<pieces_kernel<sum, 16>>", "reduction_entry<threads_kernel<sum>>",
               "reduction_entry<segments_kernel<ragged>>"});
  for (const char* kernel : {"rows_", "columns_", "pieces_", "threads_", "segments_"}) {
    EXPECT_NE(ptx.find(std::string(kernel) + "kernel"), std::string::npos) << kernel;
  }
}

}  // namespace
