// What the proving kernels need of a GPU beyond platform.h: an atomic XOR, a long product, and a warp's product of bit matrices.
//
// A kernel that uses the product is written for a whole warp. On the host the warp's first thread does the work of all 32.

#ifdef __CUDACC__

INLINE void add_atomically(u32* to, u32 word) { atomicXor(to, word); }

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
#define EACH_MEMBER(member) for (u32 member = threadIdx.x % 32, pending = 1; pending; pending = 0)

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

INLINE void add_atomically(u32* to, u32 word) { *to ^= word; }

INLINE u64 long_product(u32 a, u32 b) { return (u64)a * b; }

template <class T>
struct Spread {
    T all[32];
    T& operator[](u32 member) { return all[member]; }
};

#define ACTS_FOR_WARP(thread) (thread % 32 == 0)
#define EACH_MEMBER(member) for (u32 member = 0; member < 32; member++)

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
