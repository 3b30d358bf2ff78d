// The built-in functions that Weft's OpenCL kernels call. PoCL spends 160 ms of each build on reading the declarations
// of all the others, which matters when tests build thousands of kernels. To have it read this file instead:
//
//   export POCL_EXTRA_BUILD_FLAGS="-D_OPENCL_H_ -DWEFT_BUILTINS -I$PWD/scripts/pocl"
#define BUILTIN __attribute__((overloadable))
#define PURE BUILTIN __attribute__((const))
#define UNARY(name) float PURE name(float); double PURE name(double);
#define BINARY(name) float PURE name(float, float); double PURE name(double, double);

UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(round)
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(rsqrt)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanh)
UNARY(exp) UNARY(exp10) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(logb)
UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
BINARY(atan2) BINARY(copysign) BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(nextafter)
BINARY(pow) BINARY(remainder)
float PURE fma(float, float, float);
double PURE fma(double, double, double);
size_t PURE get_local_id(uint);
size_t PURE get_group_id(uint);
size_t PURE get_num_groups(uint);
void BUILTIN __attribute__((convergent)) barrier(cl_mem_fence_flags);
int BUILTIN atomic_cmpxchg(volatile __global int*, int, int);
