// A stand-in for libcuda and libnvrtc, appended to the kernels' source. It runs launches on the CPU, and aborts on a call
// that NVIDIA's documentation forbids, that could not overlap, or that leaves a secret in device memory.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>

#define REQUIRE(holds) \
    if (!(holds)) fprintf(stderr, "driver: %s fails in %s\n", #holds, __func__), abort()

struct Blocks {
    std::mutex lock;
    std::map<char*, size_t> sizes;

    int allocate(char** at, size_t size) {
        REQUIRE(size > 0);
        std::lock_guard guard(lock);
        sizes[*at = (char*)memset(malloc(size), 0xA5, size)] = size;
        return 0;
    }
    int release(char* at) {
        std::lock_guard guard(lock);
        REQUIRE(sizes.erase(at) == 1);
        free(at);
        return 0;
    }
    bool holds(const char* at, size_t size) {
        std::lock_guard guard(lock);
        auto after = sizes.upper_bound((char*)at);
        return after != sizes.begin() && (--after, at + size <= after->first + after->second);
    }
};

static Blocks &device = *new Blocks, &pinned = *new Blocks;
static thread_local void* current;

// The buffers that a walk has left secrets in.
struct Stream {
    std::set<char*> secret;
};

static size_t setting(const char* name, size_t otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

static int capability() { return setting("STAND_IN_CAPABILITY", 9); }

// Whether a test has made this file in the working folder.
static bool is_told(const char* file) { return access(file, F_OK) == 0; }

typedef void (*Entry)(const Params*, const u32*, u32*, u32*);

extern "C" {
int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return *version = setting("STAND_IN_DRIVER", 12040), 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* handle, int ordinal) { return *handle = ordinal, 0; }
int cuDeviceGetName(char* name, int, int) { return strcpy(name, "Stand-in GPU"), 0; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = setting("STAND_IN_FREE_MIB", 1024) << 20, *total = 80ul << 30, 0; }
// Attribute 75 is the major compute capability, and 115 is support for memory pools.
int cuDeviceGetAttribute(int* value, int attribute, int) { return *value = attribute == 75 ? capability() : attribute == 115, 0; }
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &device, 0; }
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxGetCurrent(void** context) { return *context = current, 0; }
int cuCtxSetCurrent(void* context) { return current = context, 0; }
int cuCtxSetFlags(unsigned) { return 0; }
int cuEventCreate(void** event, unsigned) { return *event = &pinned, 0; }
int cuEventSynchronize(void*) { return 0; }
int cuEventDestroy_v2(void*) { return 0; }
int cuStreamCreate(Stream** stream, unsigned) { return *stream = new Stream, 0; }
int cuStreamDestroy_v2(Stream* stream) { return delete stream, 0; }
int cuMemHostAlloc(char** at, size_t size, unsigned) { return pinned.allocate(at, size); }
int cuMemFreeHost(char* at) { return pinned.release(at); }
int cuMemAllocAsync(char** at, size_t size, Stream*) { return is_told("out-of-memory") ? 2 : device.allocate(at, size); }
int cuMemFreeAsync(char* at, Stream*) { return device.release(at); }
int cuModuleUnload(void*) { return 0; }

int cuModuleLoadData(void** module, const char* image) {
    REQUIRE(current && image == "--gpu-architecture=sm_" + std::to_string(10 * capability()));
    Dl_info self;
    dladdr((void*)walk, &self);
    return *module = dlopen(self.dli_fname, RTLD_NOW), 0;
}

int cuModuleGetFunction(void** function, void* module, const char* name) { return (*function = dlsym(module, name)) ? 0 : 500; }

int cuMemsetD8Async(char* at, unsigned char byte, size_t size, Stream* stream) {
    REQUIRE(current && device.holds(at, size));
    return memset(at, byte, size), stream->secret.erase(at), 0;
}

int cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t size, Stream*) {
    REQUIRE(current && device.holds(to, size) && pinned.holds(from, size));
    return memcpy(to, from, size), 0;
}

int cuMemcpyDtoHAsync_v2(char* to, const char* from, size_t size, Stream*) {
    REQUIRE(current && pinned.holds(to, size) && device.holds(from, size));
    return memcpy(to, from, size), 0;
}

int cuLaunchKernel(Entry kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned,
                   Stream* stream, void** arguments, void**) {
    const Params* params = (Params*)arguments[0];
    char *input = *(char**)arguments[1], *scratch = *(char**)arguments[2], *output = *(char**)arguments[3];
    REQUIRE(current && blocks * threads >= params->threads);
    REQUIRE(device.holds(input, 4) && device.holds(scratch, 4) && device.holds(output, 4));
    if (kernel == walk) stream->secret = {input, scratch, output};
    return kernel(params, (u32*)input, (u32*)scratch, (u32*)output), 0;
}

int cuStreamSynchronize(Stream* stream) {
    REQUIRE(stream->secret.empty());
    return is_told("illegal-address") ? 700 : 0;
}

int cuStreamQuery(Stream* stream) { return cuStreamSynchronize(stream); }

// The "cubin" is the first option, so that loading it can check the architecture.
int nvrtcVersion(int* major, int* minor) { return *major = setting("STAND_IN_NVRTC", 12), *minor = *major == 13 ? 3 : 0, 0; }
int nvrtcCreateProgram(char** program, const char*, const char*, int, void*, void*) { return *program = (char*)calloc(64, 1), 0; }
int nvrtcCompileProgram(char* program, int, const char** options) { return strcpy(program, options[0]), is_told("no-compiling") ? 6 : 0; }
int nvrtcGetProgramLogSize(char*, size_t* size) { return *size = 1, 0; }
int nvrtcGetProgramLog(char*, char* log) { return *log = 0, 0; }
int nvrtcGetCUBINSize(char*, size_t* size) { return *size = 64, 0; }
int nvrtcGetCUBIN(char* program, char* cubin) { return memcpy(cubin, program, 64), 0; }
int nvrtcDestroyProgram(char** program) { return free(*program), 0; }
}
