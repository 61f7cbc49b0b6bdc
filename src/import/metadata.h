/* What a model's file says of its classes, its pixels and its frames, as the attachments that tasks
 * read. Such notes are no part of the model, so what cannot be understood is left out. */
#ifndef WN_IMPORT_METADATA_H
#define WN_IMPORT_METADATA_H

#include "base/json.h"
#include "graph/graph.h"

/* One name a line. */
wn_status wn_attach_class_names(wn_graph *graph, wn_bytes lines);

/* The model's input is (pixel - mean) * scale. */
wn_status wn_attach_pixel_range(wn_graph *graph, const float mean[3], const float scale[3]);

/* From the fields that the YOLO exporters write: `names`, a list or a map from numbers, and beside
 * it `stride` and `task`. */
wn_status wn_attach_yolo_notes(wn_graph *graph, const json_t *fields);
bool wn_is_yolo_note(const char *key);

/* Keeps a note on how audio is framed, by sherpa-onnx's keys, and ignores any other. */
wn_status wn_attach_framing_note(wn_graph *graph, const char *key, const char *text);
const char *wn_framing_note(const wn_graph *graph, const char *key); /* NULL if absent */

#endif
