/* A libOpenVX in front of the simulator's. It passes every call on, but for one chosen fault. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fault.h"
#include "vx.h"
#include "vx_layers.h"

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static void hang(void) {
    for (;;)
        pause();
}

vx_context vxCreateContext(void) {
    const char *node = getenv("STAND_IN_NODE");
    if (node && open(node, O_RDWR) < 0)
        return NULL;
    for (char **setting = environ; has_fault("tell-environment") && *setting; setting++)
        printf("setting %s\n", *setting);
    if (has_fault("hang"))
        hang();
    if (has_fault("abort-at-start"))
        abort();
    if (has_fault("exit-at-start"))
        exit(1);
    return has_fault("null-context") ? NULL : REAL(vxCreateContext)();
}

vx_status vxReleaseContext(vx_context *context) {
    if (has_fault("hang-in-teardown"))
        hang();
    return has_fault("release") ? -1 : REAL(vxReleaseContext)(context);
}

static void be_signalled(int number) {
    pid_t worker = getpid();
    if (fork() == 0)
        _exit(kill(worker, number));
    wait(NULL);
}

static bool can_allocate(size_t size) {
    void *volatile memory = malloc(size);
    bool has_it = memory;
    free(memory);
    return has_it;
}

static void use_up_memory(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){0, 0});
}

/* It touches nothing, so that the test takes no memory. */
static void allocate_without_end(void) {
    for (void *volatile memory = NULL; (memory = malloc(1 << 20));)
        continue; /* NOLINT(clang-analyzer-unix.Malloc) */
    abort();
}

static void write_past_limit(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
    FILE *file = fopen("dump", "w");
    if (file) {
        fputs("graph", file);
        fclose(file);
    }
    abort();
}

/* Each way in which building a graph can end, by the driver's will or not. */
vx_graph vxCreateGraph(vx_context context) {
    if (has_fault("graph-abort"))
        abort();
    if (has_fault("graph-exit"))
        exit(0);
    if (has_fault("graph-greedy"))
        allocate_without_end();
    struct rlimit data;
    if (has_fault("graph-tells-limit") && getrlimit(RLIMIT_DATA, &data) == 0) {
        printf("error: the limit is %llu\n", (unsigned long long)data.rlim_cur);
        return NULL;
    }
    if (has_fault("graph-hang"))
        hang();
    if (has_fault("graph-killed"))
        be_signalled(SIGKILL);
    if (has_fault("graph-sent-abort"))
        be_signalled(SIGABRT);
    if (has_fault("graph-sent-term"))
        be_signalled(SIGTERM);
    if (has_fault("graph-file-limit"))
        write_past_limit();
    if (has_fault("graph-no-mapping") || has_fault("graph-no-memory"))
        use_up_memory();
    if (has_fault("graph-no-memory") && !can_allocate(1 << 28))
        abort();
    if (has_fault("graph-absurd-size") && !can_allocate((size_t)1 << 60))
        return NULL;
    return has_fault("null-graph") || has_fault("graph-no-mapping") ? NULL
                                                                    : REAL(vxCreateGraph)(context);
}

vx_kernel vxImportKernelFromURL(vx_context context, const char *type, const char *url) {
    if (!has_fault("old-driver"))
        return REAL(vxImportKernelFromURL)(context, type, url);
    puts("binary version: 0x20005, current version: 0x20000");
    return NULL;
}

vx_status vxGenerateNBG(vx_graph graph, void *buffer, size_t *size) {
    if (has_fault("slow-plan") && !buffer)
        sleep(2);
    const char *token = getenv("STAND_IN_TOKEN");
    if (has_fault("refuse-plan-once") && token && unlink(token) == 0)
        return -1;
    return has_fault("refuse-plan") ? -1 : REAL(vxGenerateNBG)(graph, buffer, size);
}

vx_node vxPoolingLayer2(vx_graph graph, vx_tensor input, const vx_nn_pooling_params_t *params,
                        size_t size, vx_tensor output) {
    return has_fault("refuse-pools") ? NULL
                                     : REAL(vxPoolingLayer2)(graph, input, params, size, output);
}

vx_status vxSetParameterByIndex(vx_node node, uint32_t index, vx_reference value) {
    return has_fault("bind") ? -10 : REAL(vxSetParameterByIndex)(node, index, value);
}

vx_status vxVerifyGraph(vx_graph graph) {
    return has_fault("verify") ? -1 : REAL(vxVerifyGraph)(graph);
}

vx_status vxProcessGraph(vx_graph graph) {
    if (has_fault("abort"))
        abort();
    if (has_fault("hang-in-run"))
        hang();
    if (has_fault("exit"))
        exit(0);
    if (has_fault("killed"))
        raise(SIGKILL);
    if (has_fault("doubled"))
        puts("wavenn-result code=0 cleanup=0 stage=none done");
    if (has_fault("idle"))
        return 0;
    return has_fault("execute") ? -1 : REAL(vxProcessGraph)(graph);
}

vx_status vxCopyTensorPatch(vx_tensor tensor, size_t rank, const size_t *start, const size_t *end,
                            const size_t *strides, void *data, vx_enum usage, vx_enum memory) {
    static uint8_t reads;
    if (has_fault(usage == VX_WRITE_ONLY ? "write" : "read"))
        return -10;
    vx_status status =
        REAL(vxCopyTensorPatch)(tensor, rank, start, end, strides, data, usage, memory);
    uint8_t *bytes = data;
    if (usage == VX_READ_ONLY && has_fault("overrun"))
        bytes[end[rank - 1] * strides[rank - 1]] = 0;
    if (usage == VX_READ_ONLY && has_fault("unstable"))
        bytes[0] = reads++;
    if (usage == VX_READ_ONLY && has_fault("unstable-later") && ++reads == 10)
        bytes[0] ^= 1;
    return status;
}
