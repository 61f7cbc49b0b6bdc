/* What comes back from a worker: a reply's header, its result line, and the driver's log. */
#include <string.h>

#include "device/backend.h"
#include "device/worker.h"
#include "fuzz.h"

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    wn_message message = {0};
    memcpy(&message.reply, input.data, WN_MIN(input.size, sizeof message.reply));
    wavenn_error_free(wn_message_expect(&message, arena));

    wn_process ended = {.exit_status = -1, .text_size = input.size};
    WN_NEW(arena, ended.text, input.size + 1);
    memcpy(ended.text, input.data, input.size);
    WN_TRY(wn_operations_parse(arena, (wn_bytes){0}, &(wn_compiled){.log = ended.text}));
    bool is_clean = false;
    return wn_worker_outcome(&ended, &is_clean);
}
