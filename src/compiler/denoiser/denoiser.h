/* From a denoiser as users have it to a described graph (tasks/denoise/description.h). It may be a
 * model's file, a folder with a pair that follow each other, or a description that names some. */
#ifndef WN_COMPILER_DENOISER_DENOISER_H
#define WN_COMPILER_DENOISER_DENOISER_H

#include "base/file.h"
#include "base/hash.h"
#include "graph/graph.h"

/* Gives a NULL graph for DeepFilterNet, which needs no description. What has to be assumed goes to
 * `reporter`. The digest is that of a lone model's file, or covers all files. */
wn_status wn_denoiser_read(wn_arena *owner, const char *path, const wavenn_reporter *reporter,
                           wn_graph **out_graph, wn_digest *out_digest);

/* The models that a folder or a description stands for; none for anything else. */
wn_status wn_denoiser_files(wn_arena *arena, const char *path, wn_paths *out_files);

#endif
