// The types and functions that the translated passes take from WGSL, or from the files beside this one, and the entry points.

template <class T, int COUNT>
struct array {
    T at[COUNT];
    METHOD T& operator[](u32 index) { return at[index]; }
};

INLINE u32 select(u32 if_false, u32 if_true, bool condition) { return condition ? if_true : if_false; }

typedef u64 Lane;

INLINE Lane lane_of(u32 low, u32 high) { return joined(low, high); }
INLINE u32 half_of(Lane lane, u32 side) { return (u32)(lane >> (32 * side)); }
INLINE Lane turn(Lane lane, u32 bits) { return rotate_left(lane, bits); }
INLINE Element element_of(array<u32, 6> words) { return gather_element(words.at, 1); }

struct Pair {
    Element low, high;
};

// Every pass is a method of `Thread`, so that it sees the buffers as WGSL's globals.
struct ThreadState : Launch {
    u32 thread, threads, next_argument;
};

// What follows the type of the arguments is an attribute of the kernel.
#define PASS(name, Arguments, ...)                              \
    KERNEL(name##_pass, __VA_ARGS__) {                          \
        Thread own = {{at, thread}};                            \
        if (own.find_part()) own.name(own.take_##Arguments());  \
    }

// A workgroup ends each phase before it starts the next. The parts of such a pass are whole workgroups.
#define PHASED_PASS(name, Arguments)                                    \
    KERNEL(name##_pass) {                                               \
        if (!ACTS_FOR_WORKGROUP(thread)) return;                        \
        Thread own = {{at, thread}};                                    \
        own.find_part();                                                \
        const u32 first = own.thread / WORKGROUP * WORKGROUP;           \
        const auto arguments = own.take_##Arguments();                  \
        ROLLED for (u32 phase = 0; phase < arguments.phases; phase++) { \
            EACH_OF_WORKGROUP(member) {                                 \
                own.thread = first + member;                            \
                own.name(arguments, phase);                             \
            }                                                           \
            wait_for_workgroup();                                       \
        }                                                               \
    }
