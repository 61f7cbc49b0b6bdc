/* A mark holds the flight's account. A recall appends a zero byte and its reason. */
#include "device/flight.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define PREFIX "flight-"
enum { LARGEST_MARK = 1 << 20 };

static wn_status create_mark(wn_flight *flight, const char *folder, const char *account) {
    char *path = wn_arena_printf(&flight->arena, "%s/" PREFIX "XXXXXX", folder);
    WN_NEED(path);
    if ((flight->file = mkostemp(path, O_CLOEXEC)) < 0)
        return wn_fail_errno("cannot write in %s", folder);
    flight->path = path;
    flight->size = strlen(account);
    /* Whoever may use the folder may recall it. */
    struct stat facts;
    if (stat(folder, &facts) != 0 || fchmod(flight->file, facts.st_mode & 0666) != 0 ||
        flock(flight->file, LOCK_EX | LOCK_NB) != 0 ||
        !wn_write_all(flight->file, (const uint8_t *)account, flight->size))
        return wn_fail_errno("cannot write %s", path);
    return WN_OK;
}

wn_status wn_flight_begin(wn_flight *flight, const char *folder, const char *account) {
    wn_status status = create_mark(flight, folder, account);
    if (status)
        wn_flight_land(flight);
    return status;
}

void wn_flight_land(wn_flight *flight) {
    if (flight->path)
        unlink(flight->path);
    wn_flight_abandon(flight);
}

void wn_flight_abandon(wn_flight *flight) {
    if (flight->path)
        close(flight->file);
    wn_arena_release(&flight->arena);
    *flight = (wn_flight){0};
}

bool wn_flight_is_recalled(const wn_flight *flight) {
    return flight->path && lseek(flight->file, 0, SEEK_END) > (off_t)flight->size;
}

wn_status wn_flight_recall_reason(wn_arena *arena, const wn_flight *flight,
                                  const char **out_reason) {
    wn_bytes text;
    WN_TRY(wn_file_read(arena, flight->path, LARGEST_MARK, &text));
    *out_reason = text.size > flight->size ? (const char *)text.data + flight->size + 1 : "";
    return WN_OK;
}

static wn_status read_mark(wn_arena *arena, wn_flight_mark *mark) {
    int file = -1;
    size_t size = 0;
    WN_TRY(wn_file_open(mark->path, LARGEST_MARK, &file, &size));
    int error = flock(file, LOCK_EX | LOCK_NB) == 0 && flock(file, LOCK_UN) == 0 ? 0 : errno;
    close(file);
    if (error) {
        errno = error;
        return error == EWOULDBLOCK ? WN_OK : wn_fail_errno("cannot lock %s", mark->path);
    }
    wn_bytes text;
    WN_TRY(wn_file_read(arena, mark->path, LARGEST_MARK, &text));
    mark->account = text.size ? (const char *)text.data : "a run began, and its mark is empty";
    return WN_OK;
}

wn_status wn_flight_list(wn_arena *arena, const char *folder, const wn_flight *own,
                         wn_flight_marks *out_marks) {
    wn_paths paths;
    *out_marks = (wn_flight_marks){0};
    WN_TRY(wn_folder_list(arena, folder, &paths.items, &paths.count));
    for (size_t i = 0; i < paths.count; i++) {
        wn_flight_mark mark = {paths.items[i]};
        if (strncmp(basename(mark.path), PREFIX, strlen(PREFIX)) != 0 ||
            (own && own->path && strcmp(basename(own->path), basename(mark.path)) == 0))
            continue;
        WN_TRY(read_mark(arena, &mark));
        WN_APPEND(arena, out_marks->items, out_marks->count, mark);
    }
    return WN_OK;
}

wn_status wn_flight_recall(const char *path, const char *reason) {
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool is_told = file >= 0 && wn_write_all(file, (const uint8_t *)"", 1) &&
                   wn_write_all(file, (const uint8_t *)reason, strlen(reason));
    wn_status status = is_told ? WN_OK : wn_fail_errno("cannot write %s", path);
    if (file >= 0)
        close(file);
    return status;
}
