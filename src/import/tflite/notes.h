/* A file's metadata, and the zip of labels that may follow its end. */
#ifndef WN_IMPORT_TFLITE_NOTES_H
#define WN_IMPORT_TFLITE_NOTES_H

#include "import/tflite/tensor.h"

/* `entries` is the model's list of metadata. See import/metadata.h. */
wn_status wn_lite_attach_notes(wn_graph *graph, wn_lite_store *store, wn_flat_list entries);

#endif
