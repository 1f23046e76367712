// All that differs between NVRTC and a host compiler. The kernels use no barrier and no shared memory, so on the host a
// launch is a loop over its threads.

typedef unsigned int u32;
typedef unsigned long long u64;

// As `Pass` in src/device.rs fills it.
struct Params {
    u32 threads, nonce, step, shape;
};

// What a thread sees. Every launch's input starts with the tables.
struct Launch {
    Params params;
    const u32* __restrict__ input;
    u32* __restrict__ scratch;
    u32* __restrict__ output;
};

#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define KERNEL(name)                                                                            \
    INLINE void name##_thread(const Launch& at, u32 thread);                                    \
    extern "C" __global__ void name(Params params, const u32* __restrict__ input,               \
                                    u32* __restrict__ scratch, u32* __restrict__ output) {      \
        u32 thread = blockIdx.x * blockDim.x + threadIdx.x;                                     \
        if (thread < params.threads) name##_thread({params, input, scratch, output}, thread);   \
    }                                                                                           \
    INLINE void name##_thread(const Launch& at, u32 thread)
#else
#define INLINE static inline
#define UNROLL
#define ROLLED
// Backwards, so that a kernel which leans on the order of its threads is likely to fail.
#define KERNEL(name)                                                                            \
    INLINE void name##_thread(const Launch& at, u32 thread);                                    \
    extern "C" void name(const Params* params, const u32* input, u32* scratch, u32* output) {   \
        for (u32 thread = params->threads; thread-- > 0;)                                       \
            name##_thread({*params, input, scratch, output}, thread);                           \
    }                                                                                           \
    INLINE void name##_thread(const Launch& at, u32 thread)
#endif

INLINE u32 rotate_right(u32 word, int bits) { return word >> bits | word << (32 - bits); }

// Words that are read or written in one access, at a multiple of their size.
template <int COUNT>
struct alignas(4 * COUNT) Words {
    u32 at[COUNT];
};

template <int COUNT>
INLINE Words<COUNT> load(const u32* from) { return *(const Words<COUNT>*)from; }

template <int COUNT>
INLINE void store(u32* to, Words<COUNT> words) { *(Words<COUNT>*)to = words; }

// A result's last word. It depends on the launch and the item, so no stale or unwritten memory passes for it.
INLINE u32 seal(const Launch& at, u32 item, bool holds) {
    return at.params.nonce ^ item ^ (holds ? SEAL_HOLDS : SEAL_FAILS);
}
