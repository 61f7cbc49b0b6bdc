/* The downloads that wavenn knows by name, and where they are kept. */
#ifndef WN_TASKS_MODELS_H
#define WN_TASKS_MODELS_H

#include "base/arena.h"

enum { WN_MOST_CLIENT_WORDS = 12 };

typedef struct {
    const char *name, *origin, *licence;
    const char *sha256;        /* of the file itself; for the SDK, of the wheel that holds it */
    const char *stored_as;     /* its path under WAVENN_HOME */
    const char *user_files[3]; /* the names it may have in WAVENN_MODELS, best first */

    /* The standard client's command, which leaves one file in the working folder. */
    const char *client[WN_MOST_CLIENT_WORDS];
    size_t download_size;
    const char *member;     /* where the download is a wheel: the file to take from it */
    const char *sdk_folder; /* where that file is the SDK's archive: the folder to unpack */
} wn_download;

/* By its name in `wavenn fetch`. */
wn_status wn_download_find(const char *name, const wn_download **out_download);

/* The user's own copy in the folder that WAVENN_MODELS names, or NULL. */
wn_status wn_download_user_copy(wn_arena *arena, const wn_download *download,
                                const char **out_path);

/* Finds a model in the user's folder, then among the fetched ones. The error says how to get it. */
wn_status wn_model_locate(wn_arena *arena, const char *name, const char **out_path);

#endif
