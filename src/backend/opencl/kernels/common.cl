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
#define OWN(name) JOIN(SCOPE, name)

// Intel's compiler forgets the pragma of a loop that calls a function which it has not read yet. It
// reads static functions after their callers, and others in the order of the source.
#ifdef cl_intel_subgroups
#define INLINE __attribute__((always_inline))
#else
#define INLINE static inline __attribute__((always_inline))
#endif

#define UNROLL _Pragma("unroll")
#define FOR(index, count) UNROLL for (int index = 0; index < (count); ++index)

// Distributes `count` slots over the work-items. The inner loop runs once or not at all: it is an
// `if` that can declare a variable.
#define FOR_SLOTS(iteration, slot, count)                                  \
  FOR(iteration, ((count) + WORK_ITEMS - 1) / WORK_ITEMS)                  \
  for (int slot = iteration * WORK_ITEMS + (int)get_local_id(0), once = 1; \
       once && ((count) % WORK_ITEMS == 0 || slot < (count)); once = 0)

// Along the first axis, templates ask these for their place. A long launch is cut into slices along
// it, and the parts of a bundle lie side by side on it.
#define GROUP_INDEX ((int)(get_group_id(0) + get_global_offset(0) / WORK_ITEMS) - FIRST_GROUP)
#define ITEM_INDEX ((int)get_global_id(0) - FIRST_GROUP * WORK_ITEMS)

// Vectors are read through a cast, since some drivers make four loads of vload4 and vloada_half4.
#define LOAD_PLAIN(pointer) (*(pointer))
#define LOAD4_PLAIN(Type, pointer) (*(__global const Type*)(pointer))
#define WRITE1_PLAIN(Type, pointer, value) (*(pointer) = (value))
#define WRITE4_PLAIN(Type, pointer, value) (*(__global Type*)(pointer) = (value))
#define LOAD_HALF(pointer) vload_half(0, pointer)
#define LOAD4_HALF(Type, pointer) unpack_halves(*(__global const uint2*)(pointer))
#define WRITE1_HALF(Type, pointer, value) vstore_half(value, 0, pointer)
#define WRITE4_HALF(Type, pointer, value) (*(__global uint2*)(pointer) = pack_halves(value))
#define GATHER4(Type, read, at) ((Type)(read(at), read((at) + 1), read((at) + 2), read((at) + 3)))

// Sizes and positions are never negative, and unsigned division by a constant is the cheaper.
#define QUOTIENT(a, b) ((int)((uint)(a) / (uint)(b)))
#define REMAINDER(a, b) ((int)((uint)(a) % (uint)(b)))
#define IS_BELOW(position, size) ((uint)(position) < (uint)(size))
#define IS_WITHIN_K(k) (STEPS_END_WITH_K || (k) < K_SIZE)
#define TAP_OF(corner, k) (TAPS == 1 ? 0 : HOLDS_TAPS ? (corner).tap : QUOTIENT(k, CHANNELS))
#define IS_MINUS_ONE(x) ((x) < 0 && (x) == -1)
#define SUM(a, b) ((a) + (b))
#define TOTAL(x) (((x).s0 + (x).s1) + ((x).s2 + (x).s3))

// Where an output pixel's window starts: an offset into the input, and its coordinates there.
typedef struct {
  int pixel, offset, z, y, x;
  int tap;  // The one that a loop is at, if it holds that through many channels.
} Corner;

// Where a product's only row starts, and how it is normalised.
typedef struct {
  int offset;
  float origin, mean, scale;
} Row;

// A worker's part in a batch of matrix products.
typedef struct {
  int batch, split, first_row, first_column;  // Of the work-group's tile.
  int first_k;                                // Where its share of K starts.
  int local_split, down, across;              // The worker's place in the group.
} Share;

// A work-item's part in a kernel over lines: its line, that line's first element, and its own
// number within the reduction group that shares the line.
typedef struct {
  int line, first, worker;
  bool is_real;  // False for the last work-group's spare lines, which must still meet barriers.
} LineWorker;

INLINE float4 unpack_halves(const uint2 bits) { return vloada_half4(0, (const half*)&bits); }

INLINE uint2 pack_halves(const float4 x) {
  uint2 bits;
  vstorea_half4(x, 0, (half*)&bits);
  return bits;
}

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

// Where a driver's division or root is not correctly rounded, 41 / 41 can be just under 1, and then
// round down to 0. One step of Newton's method on the exact remainder gives exact results back.
#ifdef DIVIDES_EXACTLY
#define exact_quotient(a, b) ((a) / (b))
#define exact_root(x) sqrt(x)
#else
INLINE float exact_quotient(const float a, const float b) {
  const float quotient = a / b;
  const float correction = fma(-quotient, b, a) / b;
  return isfinite(correction) && correction != 0 ? quotient + correction : quotient;
}

INLINE float exact_root(const float x) {
  const float root = sqrt(x);
  const float correction = fma(-root, root, x) / (2 * root);
  return isfinite(correction) ? root + correction : root;
}
#endif

// Formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
INLINE float quick_erf(const float x) {
  const float t = native_recip(1 + 0.3275911f * fabs(x));
  const float high = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
  const float series = t * (0.254829592f + t * (-0.284496736f + t * high));
  return copysign(1 - series * native_exp(-x * x), x);
}

#define SIGNING_GROUPS 64

// Work-groups start in order, so the last few are still running when a watchdog ends a kernel.
INLINE void sign_off(__global int* status) {
  const uint groups = get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
  const uint group =
      (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
  if (get_local_id(0) == 0 && groups - group <= SIGNING_GROUPS) atomic_add(status + 5, groups);
}

// The first work-item to meet an integer divisor of 0 tells the host's Status. All go on with 0.
INLINE int zero_divisor(__global int* status, const int launch) {
  if (atomic_cmpxchg(status, 0, launch) == 0) status[1] = -1;
  return 0;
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

// Tells the host's Status if a number is about to be stored as a half, and is too large for one.
INLINE float4 checked_halves(const float4 x, __global int* status, const int launch) {
  const float4 size = fabs(x);
  if (fmax(fmax(size.s0, size.s1), fmax(size.s2, size.s3)) >= 65520.0f &&
      any(size >= 65520.0f & size < INFINITY)) {
    atomic_max(status + 4, INT_MAX - launch);
  }
  return x;
}
