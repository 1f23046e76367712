// What the proving kernels need of a GPU beyond platform.h: atomic XORs, a long product, shared memory, and a warp's product of
// bit matrices.
//
// A kernel that uses the last two is written for a whole warp. On the host the warp's first thread does the work of all 32, and
// fills a shared memory of its own with what the whole workgroup would have.

#ifdef __CUDACC__

// Adds each thread's words to those of one of BUCKETS buckets, which has a plane for each word. A whole warp must call this.
template <int COUNT>
INLINE void add_to_buckets(u32* buckets, u32 thread, const u32* words) {
    u32 own = 0;
    UNROLL for (int i = 0; i < COUNT; i++) {
        u32 sum = __reduce_xor_sync(~0u, words[i]);
        own = thread % 32 == i ? sum : own;
    }
    if (thread % 32 < COUNT) atomicXor(buckets + BUCKETS * (thread % 32) + thread / 32 % BUCKETS, own);
}

// Left to itself, the compiler widens masked operands first, and spends an addition on each product.
INLINE u64 long_product(u32 a, u32 b) {
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
}

// A value for each thread of a warp.
template <class T>
struct Spread {
    T own;
    __device__ T& operator[](u32) { return own; }
};

#define ACTS_FOR_WARP(thread) true
#define ACTS_FOR_WORKGROUP(thread) true
#define EACH_MEMBER(member) for (u32 member = threadIdx.x % 32, pending = 1; pending; pending = 0)

// Holds a kernel to the registers that let this many workgroups share a multiprocessor.
#define RESIDENT(workgroups) __launch_bounds__(WORKGROUP, workgroups)

#define SHARED __shared__ alignas(128)
#define EACH_OF_WORKGROUP(own) for (u32 own = threadIdx.x, pending = 1; pending; pending = 0)

// Starts copying four words to shared memory.
INLINE void start_copy(u32* to, const u32* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((u32)__cvta_generic_to_shared(to)), "l"(from) : "memory");
}

// Waits for this thread's own copies.
INLINE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

INLINE void wait_for_workgroup() { __syncthreads(); }

// These words, where they are quickest to look up. A whole workgroup must call this, and only once.
template <int COUNT>
INLINE const u32* shared_copy(const u32* words) {
    SHARED u32 copy[COUNT];
    UNROLL for (u32 i = 0; i < COUNT; i += WORKGROUP) copy[i + threadIdx.x] = words[i + threadIdx.x];
    wait_for_workgroup();
    return copy;
}

// Multiplies 16 rows of 256 bits by 8 columns, and adds the result to the lowest bits of `sums`.
//
// Members 4g to 4g + 3 hold a quarter each of column g, and of rows g and g + 8 in alternate words. Member 4g + t sums
// row g, and then row g + 8, with columns 2t and 2t + 1. This is the layout of PTX's mma.m16n8k256, which needs sm_80.
INLINE void add_bit_product(Spread<Words<4>>& sums, Spread<Words<4>>& rows, Spread<Words<2>>& columns) {
    u32 *sum = sums.own.at, *row = rows.own.at, *column = columns.own.at;
    asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
        : "r"(row[0]), "r"(row[1]), "r"(row[2]), "r"(row[3]), "r"(column[0]), "r"(column[1]));
}

#else

template <int COUNT>
INLINE void add_to_buckets(u32* buckets, u32 thread, const u32* words) {
    for (int i = 0; i < COUNT; i++) buckets[BUCKETS * i + thread / 32 % BUCKETS] ^= words[i];
}

INLINE u64 long_product(u32 a, u32 b) { return (u64)a * b; }

template <class T>
struct Spread {
    T all[32];
    T& operator[](u32 member) { return all[member]; }
};

#define ACTS_FOR_WARP(thread) (thread % 32 == 0)
#define ACTS_FOR_WORKGROUP(thread) (thread % WORKGROUP == 0)
#define EACH_MEMBER(member) for (u32 member = 0; member < 32; member++)

#define SHARED alignas(128)
#define EACH_OF_WORKGROUP(own) for (u32 own = 0; own < WORKGROUP; own++)

INLINE void start_copy(u32* to, const u32* from) { store<4>(to, load<4>(from)); }
INLINE void finish_copies() {}
INLINE void wait_for_workgroup() {}

template <int COUNT>
INLINE const u32* shared_copy(const u32* words) { return words; }

INLINE void add_bit_product(Spread<Words<4>>& sums, Spread<Words<4>>& rows, Spread<Words<2>>& columns) {
    EACH_MEMBER(member) for (u32 i = 0; i < 4; i++) {
        u32 row = member / 4, column = 2 * (member % 4) + i % 2, both = 0;
        for (u32 word = 0; word < 8; word++) {
            both ^= rows[4 * row + word / 2].at[2 * (word % 2) + i / 2] & columns[4 * column + word / 2].at[word % 2];
        }
        sums[member].at[i] += __builtin_parity(both);
    }
}

#endif
