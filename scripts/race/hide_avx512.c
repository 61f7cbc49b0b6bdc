/* Preloaded, it hides AVX-512, AMX and AVX10 from all that runs in its process: Linux makes CPUID
 * fault, and the handler answers without those bits. It can also count how often the process is
 * found at an AVX-512 instruction, which shows whether a runtime was taken in. */
#ifdef __x86_64__
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define BIT(index) (UINT32_C(1) << (index))

enum { EAX, EBX, ECX, EDX, REGISTERS };

static const struct {
    uint32_t leaf, subleaf, bits[REGISTERS];
} hidden[] = {
    {7,
     0,
     {[EBX] = BIT(16) | BIT(17) | BIT(21) | BIT(26) | BIT(27) | BIT(28) | BIT(30) | BIT(31),
      [ECX] = BIT(1) | BIT(6) | BIT(11) | BIT(12) | BIT(14),
      [EDX] = BIT(2) | BIT(3) | BIT(8) | BIT(22) | BIT(23) | BIT(24) | BIT(25)}},
    {7, 1, {[EAX] = BIT(5) | BIT(21), [EDX] = BIT(8) | BIT(19)}},
};

static volatile sig_atomic_t wide_samples;

static bool allow_cpuid(bool allowed) {
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, (unsigned long)allowed) == 0;
}

static const uint8_t *instruction_at(const ucontext_t *context) {
    return (const uint8_t *)context->uc_mcontext.gregs[REG_RIP]; /* NOLINT(*-no-int-to-ptr) */
}

static void answer_cpuid(int number, siginfo_t *info, void *context) {
    static const int places[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX};
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint8_t *code = instruction_at(context);
    if (info->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) {
        signal(number, SIG_DFL); /* It is a real fault. */
        raise(number);
        return;
    }
    uint32_t leaf = (uint32_t)saved[REG_RAX], subleaf = (uint32_t)saved[REG_RCX], answer[REGISTERS];
    allow_cpuid(true);
    __cpuid_count(leaf, subleaf, answer[EAX], answer[EBX], answer[ECX], answer[EDX]);
    allow_cpuid(false);
    for (int i = 0; i < REGISTERS; i++) {
        for (size_t row = 0; row < sizeof hidden / sizeof *hidden; row++)
            if (hidden[row].leaf == leaf && hidden[row].subleaf == subleaf)
                answer[i] &= ~hidden[row].bits[i];
        saved[places[i]] = answer[i];
    }
    saved[REG_RIP] += 2;
}

__attribute__((constructor)) static void hide(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO},
              NULL);
    allow_cpuid(false);
}

bool is_hiding(void) {
    return syscall(SYS_arch_prctl, ARCH_GET_CPUID, 0UL) == 0;
}

static void take_sample(int number, siginfo_t *info, void *context) {
    enum { EVEX_PREFIX = 0x62 };
    (void)number;
    (void)info;
    wide_samples += *instruction_at(context) == EVEX_PREFIX;
}

/* Samples at this interval from now on, or with 0 no more. Returns the count since the last call.
 */
int sample_avx512(int microseconds) {
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct timeval interval = {.tv_usec = microseconds};
    int count = wide_samples;
    wide_samples = 0;
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
    return count;
}
#endif
