/* The guard of a board: whether its NPU may be used, and going on after a fault.
 *
 * `device` is "local", "adb[:SERIAL]" or "ssh:HOST"; NULL is "local". Any thread may call these,
 * with sessions open or not. Each looks at the board, which can take a second or two. */
#ifndef WAVENN_BOARD_H
#define WAVENN_BOARD_H

#include <stdbool.h>
#include <stddef.h>

#include <wavenn/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Set `size` before the call. Texts that are too long are cut. */
typedef struct wavenn_board_state {
    size_t size;
    bool is_halted; /* no session can be opened on its NPU */
    int phase;      /* counts from 1; 0 where none has been started */
    int sessions;   /* that are using the NPU now, in any process with this WAVENN_HOME */
    char profile[64];
    char reason[512]; /* why it is halted, or "" */
} wavenn_board_state;

/* Does what opening a session would: a new fault halts the board, and a reboot starts a clean
 * phase. A halt is no error; a board that cannot be reached, or lacks its driver, is one. */
WAVENN_API wavenn_error *wavenn_board_read(const char *device, wavenn_board_state *state);

/* Starts a new phase if the board is halted, and keeps `reason` in its record. Sessions that the
 * halt has stopped stay so: open them again. */
WAVENN_API wavenn_error *wavenn_board_clear(const char *device, const char *reason);

#ifdef __cplusplus
}
#endif

#endif
