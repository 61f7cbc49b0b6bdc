/* The nodes that a program leaves to the host, as ONNX operators in JSON. */
#ifndef WN_TOOLS_EXPORT_STEPS_H
#define WN_TOOLS_EXPORT_STEPS_H

#include "base/json.h"
#include "package/program.h"

/* Sets "before" and "after", the steps on each side of the one NPU partition, and "values", which
 * has all that they and the program's ports name. What it cannot state is WAVENN_UNSUPPORTED. */
wn_status wn_export_steps(const wn_program *program, json_t *document);

/* A new reference: the type and the shape, and the scale and zero point of a quantised one. */
json_t *wn_export_value(const wn_value *value);

#endif
