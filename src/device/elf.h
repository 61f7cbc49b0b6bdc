/* What a worker must be before it is staged on a board. */
#ifndef WN_DEVICE_ELF_H
#define WN_DEVICE_ELF_H

#include "base/arena.h"
#include "base/bytes.h"

/* Finds, reads and checks the worker for a board. */
wn_status wn_board_worker(wn_arena *arena, const char *machine, const char **out_path,
                          wn_bytes *out_program);

#endif
