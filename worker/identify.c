#include "identify.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>

#include "driver.h"

enum { LONGEST_ANSWER = 1 << 16 };

typedef struct {
    size_t own_count; /* of the objects that the worker started with, which are listed first */
    uint8_t *answer;
    size_t size;
} listing;

/* A security update of these changes nothing that the NPU computes. */
static bool is_language_runtime(const char *path) {
    static const char *const names[] = {"libm.so",      "libpthread.so", "librt.so",    "libdl.so",
                                        "libstdc++.so", "libgcc_s.so",   "libatomic.so"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        if (strncmp(basename(path), names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

static int count_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)object, (void)size;
    ((listing *)context)->own_count++;
    return 0;
}

static int list_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    listing *self = context;
    size_t length = strlen(object->dlpi_name);
    if (self->own_count) {
        self->own_count--;
    } else if (!is_language_runtime(object->dlpi_name)) {
        if (self->size + length >= LONGEST_ANSWER)
            return 1;
        *(char *)mempcpy(self->answer + self->size, object->dlpi_name, length) = '\n';
        self->size += length + 1;
    }
    return 0;
}

wn_bytes identify_driver(uint32_t product_id) {
    listing self = {.answer = allocate(LONGEST_ANSWER, 1), .size = sizeof product_id};
    dl_iterate_phdr(count_object, &self);
    uint32_t chip = driver_open(product_id);
    memcpy(self.answer, &chip, sizeof chip);
    if (dl_iterate_phdr(list_object, &self))
        outcome_fail("the paths of the driver's files are over %d bytes long", LONGEST_ANSWER);
    return (wn_bytes){self.answer, self.size};
}
