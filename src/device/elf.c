#include "device/elf.h"

#include <elf.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "device/worker.h"

enum { LARGEST_WORKER = 64 << 20, MOST_VERSIONS = 256 };

static const char damaged[] = "is damaged";

typedef struct {
    wn_bytes file;
    Elf64_Ehdr header;
    wn_bytes strings; /* ends in a zero */
} image;

static bool copy_out(wn_bytes file, uint64_t offset, void *out_data, size_t size) {
    if (offset > file.size || size > file.size - offset)
        return false;
    memcpy(out_data, file.data + offset, size);
    return true;
}

/* The first segment of that type; of PT_LOAD, the one that holds `address`. Zeroed if none. */
static Elf64_Phdr find_segment(const image *self, uint32_t type, uint64_t address) {
    Elf64_Phdr segment;
    for (size_t i = 0; i < self->header.e_phnum; i++)
        if (copy_out(self->file, self->header.e_phoff + i * sizeof segment, &segment,
                     sizeof segment) &&
            segment.p_type == type &&
            (type != PT_LOAD || address - segment.p_vaddr < segment.p_filesz))
            return segment;
    return (Elf64_Phdr){0};
}

static uint64_t offset_of(const image *self, uint64_t address) {
    Elf64_Phdr segment = find_segment(self, PT_LOAD, address);
    return segment.p_type ? address - segment.p_vaddr + segment.p_offset : UINT64_MAX / 2;
}

/* Finds the next dynamic entry with that tag, from `*index` on. */
static bool next_dynamic(const image *self, int64_t tag, size_t *index, uint64_t *out_value) {
    Elf64_Phdr segment = find_segment(self, PT_DYNAMIC, 0);
    Elf64_Dyn entry;
    while (*index < segment.p_filesz / sizeof entry &&
           copy_out(self->file, segment.p_offset + (*index)++ * sizeof entry, &entry, sizeof entry))
        if (entry.d_tag == tag) {
            *out_value = entry.d_un.d_val;
            return true;
        }
    return false;
}

static uint64_t dynamic_value(const image *self, int64_t tag) {
    uint64_t value = 0;
    next_dynamic(self, tag, &(size_t){0}, &value);
    return value;
}

static const char *string_at(const image *self, uint64_t offset) {
    return offset < self->strings.size ? (const char *)self->strings.data + offset : "";
}

static const char *check_libraries(const image *self) {
    size_t index = 0;
    for (uint64_t offset = 0; next_dynamic(self, DT_NEEDED, &index, &offset);) {
        const char *name = string_at(self, offset);
        if (strcmp(name, "libc.so.6") != 0 && strcmp(name, "libdl.so.2") != 0 &&
            strncmp(name, "ld-linux-", strlen("ld-linux-")) != 0)
            return "needs a library besides libc and libdl";
    }
    return NULL;
}

static const char *check_versions(const image *self) {
    uint64_t at = offset_of(self, dynamic_value(self, DT_VERNEED));
    uint64_t count = dynamic_value(self, DT_VERNEEDNUM);
    if (!count || count > MOST_VERSIONS)
        return damaged;
    for (Elf64_Verneed library; count--; at += library.vn_next) {
        if (!copy_out(self->file, at, &library, sizeof library))
            return damaged;
        uint64_t version_at = at + library.vn_aux;
        for (Elf64_Vernaux version; library.vn_cnt--; version_at += version.vna_next) {
            if (!copy_out(self->file, version_at, &version, sizeof version))
                return damaged;
            /* The first glibc that had aarch64, so there is none older. */
            if (strcmp(string_at(self, version.vna_name), "GLIBC_2.17") != 0)
                return "needs a glibc newer than 2.17";
        }
    }
    return NULL;
}

static const char *check_hardening(const image *self) {
    Elf64_Phdr stack = find_segment(self, PT_GNU_STACK, 0);
    if (self->header.e_type != ET_DYN)
        return "is not position independent";
    if (!stack.p_type || (stack.p_flags & PF_X))
        return "has an executable stack";
    if (!find_segment(self, PT_GNU_RELRO, 0).p_type ||
        !(dynamic_value(self, DT_FLAGS) & DF_BIND_NOW))
        return "lacks full RELRO";
    if (dynamic_value(self, DT_RPATH) || dynamic_value(self, DT_RUNPATH))
        return "has a library search path of its own";
    if (!memmem(self->strings.data, self->strings.size, "__stack_chk_fail",
                sizeof "__stack_chk_fail"))
        return "has no stack protector";
    return NULL;
}

/* Checks that a program is for that `uname -m` and needs only libc and libdl; that for aarch64 it
 * needs nothing newer than glibc 2.17; and that it is position independent, with full RELRO, a
 * stack protector, no executable stack and no search path. Returns what is wrong, or NULL. */
static const char *elf_problem(wn_bytes program, const char *machine) {
    image self = {program};
    if (!copy_out(program, 0, &self.header, sizeof self.header) ||
        memcmp(self.header.e_ident, ELFMAG, SELFMAG) != 0 ||
        self.header.e_ident[EI_CLASS] != ELFCLASS64 || self.header.e_ident[EI_DATA] != ELFDATA2LSB)
        return "is not a 64-bit little-endian ELF program";
    bool is_arm = strcmp(machine, "aarch64") == 0;
    if (self.header.e_machine != (is_arm ? EM_AARCH64 : EM_X86_64))
        return "is for another processor";
    uint64_t at = offset_of(&self, dynamic_value(&self, DT_STRTAB)),
             size = dynamic_value(&self, DT_STRSZ);
    if (!size || at > program.size || size > program.size - at || program.data[at + size - 1])
        return "is damaged, or not linked dynamically";
    self.strings = (wn_bytes){program.data + at, size};
    const char *problem = check_libraries(&self);
    if (!problem && is_arm)
        problem = check_versions(&self);
    return problem ? problem : check_hardening(&self);
}

wn_status wn_board_worker(wn_arena *arena, const char *machine, const char **out_path,
                          wn_bytes *out_program) {
    /* A PC with an NPU card, or with the simulator, takes this machine's own worker. */
    struct utsname host = {0};
    uname(&host);
    bool is_arm = strcmp(machine, "aarch64") == 0;
    if (!is_arm && (strcmp(machine, "x86_64") != 0 || strcmp(host.machine, machine) != 0))
        return wn_classify(wn_fail(WAVENN_DRIVER,
                                   "the board is '%s', and wavenn has a worker only "
                                   "for aarch64",
                                   machine),
                           WN_PREFLIGHT_REJECTED);
    WN_TRY(wn_worker_find(arena, is_arm ? machine : NULL, out_path));
    WN_TRY(wn_file_read(arena, *out_path, LARGEST_WORKER, out_program));
    const char *problem = elf_problem(*out_program, machine);
    if (!problem)
        return WN_OK;
    return wn_classify(
        wn_fail(WAVENN_DRIVER, "%s %s, so it is not staged; build it again", *out_path, problem),
        WN_PREFLIGHT_REJECTED);
}
