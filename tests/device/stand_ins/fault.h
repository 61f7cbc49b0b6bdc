/* What a test asks of a stand-in library: its defect, and the chip that the simulator is. */
#ifndef WN_TESTS_STAND_INS_FAULT_H
#define WN_TESTS_STAND_INS_FAULT_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A worker inherits nothing, so a board keeps NAME=VALUE lines in its SDK's folder. The simulator
 * reads its own as it is loaded, so this must be linked with `-z initfirst`. */
__attribute__((constructor)) static void take_settings(void) {
    char line[4096];
    snprintf(line, sizeof line, "%s/stand-in", getenv("VIVANTE_SDK_DIR"));
    FILE *file = fopen(line, "r");
    for (char *value; file && fgets(line, sizeof line, file) && (value = strchr(line, '='));) {
        *value++ = 0;
        value[strcspn(value, "\n")] = 0;
        setenv(line, value, 1);
    }
    if (file)
        fclose(file);
}

static inline bool has_fault(const char *name) {
    const char *chosen = getenv("STAND_IN_FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

#endif
