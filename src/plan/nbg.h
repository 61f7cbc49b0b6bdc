/* The reader of VeriSilicon's network binary graphs, format versions 1 and 2 (docs/nbg.md). */
#ifndef WN_PLAN_NBG_H
#define WN_PLAN_NBG_H

#include <stdbool.h>

#include "plan/plan.h"
#include "plan/stage.h"

enum { WN_NBG_NAME = 64 };

typedef enum { WN_NBG_UNQUANTISED, WN_NBG_FIXED_POINT, WN_NBG_AFFINE } wn_nbg_quantisation;

typedef struct {
    char name[WN_NBG_NAME + 1];
    wn_port port;          /* untyped where wavenn has no such type; fixed point has a scale too */
    const char *type_name; /* as NumPy would spell it */
    size_t size;           /* in bytes */
    bool is_tensor;        /* and not an image, array or scalar */
    wn_nbg_quantisation quantisation;
    int fixed_point_position;
} wn_nbg_tensor;

typedef struct {
    uint32_t version, target;
    char name[WN_NBG_NAME + 1];
    uint32_t layer_count, input_count, output_count;
    uint32_t crc_count; /* checked and found right; version 1 has none */
    const uint8_t *input_records, *output_records;
} wn_nbg;

typedef struct {
    const char *text; /* NULL if nothing is wrong */
    wn_nbg_stage stage;
    bool is_crc;
} wn_nbg_problem;

/* Checks every range, tensor record and CRC. The result points into `bytes`. */
wn_nbg_problem wn_nbg_read(wn_bytes bytes, wn_nbg *out_nbg);

/* Inputs come first, then outputs. */
wn_nbg_tensor wn_nbg_tensor_at(const wn_nbg *nbg, size_t index);

#endif
