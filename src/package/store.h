/* A pair of files: NAME.pb holds messages (schema.proto), and NAME.bin their tensors' elements. */
#ifndef WN_PACKAGE_STORE_H
#define WN_PACKAGE_STORE_H

#include "base/bytes.h"
#include "base/hash.h"
#include "graph/graph.h"
#include "package/schema.pb-c.h"

/* Points `pointer` at a new, empty message, or returns out-of-memory from the calling function. */
#define WN_NEW_STORED(arena, pointer, kind)                                                        \
    do {                                                                                           \
        WN_NEW(arena, pointer, 1);                                                                 \
        wn__##kind##__init(pointer);                                                               \
    } while (0)

/* The messages point into what they were made from, which must last until they are written. */
typedef struct {
    wn_arena *arena;
    wn_bytes model_data; /* elements that lie in this mapped model.bin are not stored again */
    struct wn_store_item *items;
    size_t item_count;
} wn_store_writer;

/* `quant` may be NULL. */
wn_status wn_store_tensor(wn_store_writer *writer, wn_tensor tensor, const wn_quant *quant,
                          Wn__Tensor **out_message);
wn_status wn_store_tensors(wn_store_writer *writer, wn_tensors tensors, Wn__Tensor ***out_messages,
                           size_t *out_count);

/* The graph is tidy, and specialised or a tail's selection. Its own tail is left out. */
wn_status wn_store_graph(wn_store_writer *writer, const wn_graph *graph, Wn__Graph **out_message);

/* Completes `file`, which has its content, and writes both files. Equal elements are stored once,
 * and the same content always gives the same bytes. The digest is that of NAME.pb. */
wn_status wn_store_write(wn_store_writer *writer, Wn__File *file, const char *parent_sha256,
                         const char *folder, const char *name, wn_digest *out_digest);

/* What is read from it points into its messages and its mapping, which last as long as `arena`. */
typedef struct wn_store {
    wn_arena *arena;
    const char *path; /* of NAME.pb */
    const Wn__File *file;
    wn_bytes data, model_data; /* the caller sets the second */
} wn_store;

/* Checks both files' hashes. The caller checks the parent and the kind of content. */
wn_status wn_store_read(wn_arena *arena, const char *folder, const char *name, const char *sha256,
                        wn_store *out_store);

/* These trust nothing, as anyone can compute a seal. `out_quant` may be NULL. */
wn_status wn_stored_tensor(const wn_store *store, const Wn__Tensor *message, wn_tensor *out_tensor,
                           wn_quant *out_quant);
wn_status wn_stored_graph(const wn_store *store, const Wn__Graph *message, wn_graph **out_graph);

/* The same for what a selection declares, and for that graph, which is inferred only as it runs. */
wn_status wn_stored_declaration(const Wn__Tensor *message, wn_tensor *out_tensor);
wn_status wn_stored_selection(const wn_store *store, const Wn__Graph *message,
                              wn_graph **out_graph);

/* Gives `body` its tail. */
wn_status wn_stored_tail(const wn_store *store, const Wn__Tail *message, wn_graph *body);

/* WAVENN_INVALID from the calling function, unless the condition holds. */
#define WN_SOUND(condition, ...)                                                                   \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return wn_fail(WAVENN_INVALID, __VA_ARGS__);                                           \
    } while (0)

#endif
