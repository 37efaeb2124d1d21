// What every program starts with.
//
// The other files are templates. The generator puts macros in front of each (see kernel_builder.h):
// the types Value, Value4 and Vector; sizes in capitals; and ways to read and store each tensor.
// Several kernels share a program, so a template's own functions take their names from OWN, and
// they reach the kernel's tensors and sizes through PARAMETERS and ARGUMENTS.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_EXPANDED(a, b) a##_##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define OWN(name) JOIN(KERNEL_NAME, name)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define KERNEL \
  __kernel __attribute__((reqd_work_group_size(WORK_ITEMS, 1, 1))) void KERNEL_NAME(PARAMETERS)

// Vectors are read through a cast, since vload4 promises no alignment and so becomes four loads.
#define LOAD_PLAIN(pointer) (*(pointer))
#define LOAD4_PLAIN(Type, pointer) (*(__global const Type*)(pointer))
#define WRITE1_PLAIN(Type, pointer, value) (*(pointer) = (value))
#define WRITE4_PLAIN(Type, pointer, value) (*(__global Type*)(pointer) = (value))
#define LOAD_HALF(pointer) vload_half(0, pointer)
#define LOAD4_HALF(Type, pointer) vload_half4(0, pointer)
#define WRITE1_HALF(Type, pointer, value) vstore_half(value, 0, pointer)
#define WRITE4_HALF(Type, pointer, value) vstore_half4(value, 0, pointer)
#define GATHER4(Type, read, at) ((Type)(read(at), read((at) + 1), read((at) + 2), read((at) + 3)))

// Sizes and positions are never negative, and unsigned division by a constant is the cheaper.
#define QUOTIENT(a, b) ((int)((uint)(a) / (uint)(b)))
#define REMAINDER(a, b) ((int)((uint)(a) % (uint)(b)))
#define IS_BELOW(position, size) ((uint)(position) < (uint)(size))
#define IS_MINUS_ONE(x) ((x) < 0 && (x) == -1)
#define SUM(a, b) ((a) + (b))

// Where a window starts: an offset into the input, and its coordinates there.
typedef struct {
  int offset, z, y, x;
} Corner;

// A work-item's part in a kernel over lines: its line, that line's first element, and its own
// number within the team that shares the line.
typedef struct {
  int line, first, member;
  bool is_real;  // The last work-group may have teams to spare, which must still meet barriers.
} Place;

INLINE float round_to_half(const float x) {
  ushort bits;
  vstore_half(x, 0, (half*)&bits);
  return vload_half(0, (const half*)&bits);
}

INLINE ulong integer_power(ulong base, ulong exponent) {
  ulong result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

// The first work-item to meet a bad index fills in the host's Status. All go on with index 0.
INLINE int checked_index(const long index, const int size, __global int* status, const int launch) {
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  if (atomic_cmpxchg(status, 0, launch) == 0) {
    status[1] = size;
    *(__global long*)(status + 2) = index;
  }
  return 0;
}
