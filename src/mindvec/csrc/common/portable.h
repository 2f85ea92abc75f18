#pragma once

#if defined(__CUDACC__)
#define MINDVEC_INLINE static __device__ __forceinline__
#else
// `static`, because one source is compiled for several instruction sets, and the linker must never
// pick an AVX copy of a shared function for the portable path.
#define MINDVEC_INLINE static inline __attribute__((always_inline))
#endif

// The name of a function in the build for the instruction set MINDVEC_BUILD.
#define MINDVEC_BUILD_OF(function) MINDVEC_JOINED(function, MINDVEC_BUILD)
#define MINDVEC_JOINED(a, b) MINDVEC_PASTED(a, b)
#define MINDVEC_PASTED(a, b) a##_##b
