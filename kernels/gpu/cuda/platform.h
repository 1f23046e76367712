// All that differs between NVRTC and a host compiler. No thread reads what another writes in the same pass, so on
// the host a launch is a loop over its threads. proofs/warp.h has the exceptions.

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
#define CALLED static __device__ __noinline__
#define METHOD __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define UNROLL_BY_8 _Pragma("unroll 8")
// What follows the name is an attribute of the kernel.
#define KERNEL(name, ...)                                                                       \
    INLINE void name##_thread(const Launch& at, u32 thread);                                    \
    extern "C" __global__ void __VA_ARGS__ name(Params params, const u32* __restrict__ input,   \
                                    u32* __restrict__ scratch, u32* __restrict__ output) {      \
        u32 thread = blockIdx.x * blockDim.x + threadIdx.x;                                     \
        if (thread < params.threads) name##_thread({params, input, scratch, output}, thread);   \
    }                                                                                           \
    INLINE void name##_thread(const Launch& at, u32 thread)
#else
#define INLINE static inline
#define CALLED static inline
#define METHOD inline
#define UNROLL
#define ROLLED
#define UNROLL_BY_8
// Backwards, so that a kernel which leans on the order of its threads is likely to fail.
#define KERNEL(name, ...)                                                                       \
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

// A number of this launch's and this item's own, which ends the item's result as a seal.
INLINE u32 mask_of(const Launch& at, u32 item) { return (at.params.nonce | 1) * (2 * item + 1); }

// How an item's words are stored. One that is stale, another item's or damaged then reads as a word that no forger can foresee.
INLINE u32 conceal(u32 word, u32 mask) { return rotate_right((word ^ mask) * MIXER, 16) * MIXER; }

INLINE u32 reveal(u32 stored, u32 mask) { return rotate_right(stored * MIXER_INVERSE, 16) * MIXER_INVERSE ^ mask; }

// The mask of the words that one stage of an item leaves in scratch, so that those of an earlier stage are stale too.
INLINE u32 stage_mask(u32 mask, u32 stage) { return conceal(stage, mask); }
