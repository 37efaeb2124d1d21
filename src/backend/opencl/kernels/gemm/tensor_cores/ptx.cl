// The instructions of NVIDIA's tensor cores, from compute capability 8.0 on.
//
// A chunk is 16 bytes of one row or column: CHUNK_K operands. In bytes, the fragments of half, TF32
// and 8-bit products are laid out alike, so all three share these functions.

#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))

// Starts to copy a chunk, or to fill it with zeros.
INLINE void OWN(copy_chunk)(__local uint4* target, __global const void* source, const bool exists) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(LOCAL_ADDRESS(target)), "l"(source), "r"(exists ? 16 : 0)
               : "memory");
}

// Closes a batch of copies; and waits until no more than `count` batches are under way.
#define COMMIT_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(count) asm volatile("cp.async.wait_group %0;" : : "n"(count) : "memory")

// Each lane names a chunk, and each eight lanes' chunks are a block. Lane l gets word l % 4 of
// chunk l / 4, from each of the four blocks.
INLINE uint4 OWN(load_blocks)(__local const uint4* chunk) {
  uint a, b, c, d;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "r"(LOCAL_ADDRESS(chunk))
               : "memory");
  return (uint4)(a, b, c, d);
}

// The same for blocks of halves. Lane l gets half l / 4 of chunks 2 * (l % 4) and the next.
INLINE uint4 OWN(load_transposed_blocks)(__local const uint4* chunk) {
  uint a, b, c, d;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "r"(LOCAL_ADDRESS(chunk))
               : "memory");
  return (uint4)(a, b, c, d);
}

#if IS_INTEGER
#define MMA "m16n8k32.row.col.s32." LHS_TYPE "." RHS_TYPE ".s32"
#define SUM_REGISTER "+r"
#elif CHUNK_K == 8
#define MMA "m16n8k16.row.col.f32.f16.f16.f32"
#define SUM_REGISTER "+f"
#else
#define MMA "m16n8k8.row.col.f32.tf32.tf32.f32"
#define SUM_REGISTER "+f"
#endif

// A warp adds the product of 16 rows and 8 columns, two chunks deep. Lane l has the sums of columns
// 2 * (l % 4) and the next, in row l / 4 and then in the eighth row after that.
INLINE Value4 OWN(multiply_add)(const uint4 lhs, const uint2 rhs, const Value4 sums) {
  Value a = sums.s0, b = sums.s1, c = sums.s2, d = sums.s3;
  asm("mma.sync.aligned." MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : SUM_REGISTER(a), SUM_REGISTER(b), SUM_REGISTER(c), SUM_REGISTER(d)
      : "r"(lhs.s0), "r"(lhs.s1), "r"(lhs.s2), "r"(lhs.s3), "r"(rhs.s0), "r"(rhs.s1));
  return (Value4)(a, b, c, d);
}

// As pack_halves, in half the instructions.
INLINE uint2 OWN(pack_pairs)(const float4 x) {
  uint low, high;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(low) : "f"(x.s1), "f"(x.s0));
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(high) : "f"(x.s3), "f"(x.s2));
  return (uint2)(low, high);
}

// What the lane has whose number differs from this one's in the bits of `mask`.
INLINE float2 OWN(exchange)(const float2 x, const int mask) {
  float a, b;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;" : "=f"(a) : "f"(x.x), "r"(mask));
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;" : "=f"(b) : "f"(x.y), "r"(mask));
  return (float2)(a, b);
}
